"""The Yosys scripts that turn a design into each family's cells."""

# Amaranth has no words for the promise that `memory.ram` makes. Without it, each iCE40 block RAM is
# wrapped in some 50 cells that make a read of the address being written give the old word.
_RELAX_COLLISIONS = [
    "proc",
    "memory_collect",
    "setparam -set RD_COLLISION_X_MASK 1'b1 t:$mem_v2 a:no_rw_check %i",
]


def ice40(top: str) -> str:
    # A clock enable is slow to reach, and worth it only when several flip-flops share it.
    synthesis = f"synth_ice40 -top {top} -device u -dffe_min_ce_use 6"
    steps = [
        f"{synthesis} -run :map_ram",
        # Yosys 0.71 reorders a block RAM's contents with XORs, through which an unused, undefined
        # bit spoils its neighbours. A ROM 17 bits wide comes out wrong, without a warning.
        "memory_libmap -lib +/ice40/brams.txt",
        "setundef -zero -params t:$__ICE40_RAM4K_",
        f"{synthesis} -run map_ram:",
    ]
    return "; ".join(_RELAX_COLLISIONS + steps)


def ecp5(top: str, in_logic: tuple[int, int] | None = None) -> str:
    """Memories up to the depth and width `in_logic` get no block RAM."""
    steps = list(_RELAX_COLLISIONS)
    if in_logic:
        small = "t:$mem_v2 r:SIZE<={} %i r:WIDTH<={} %i".format(*in_logic)
        steps += [f'setattr -set ram_style "distributed" {small} r:WR_PORTS>0 %i']
        steps += [f'setattr -set ram_style "logic" {small} r:WR_PORTS=0 %i']
    return "; ".join([*steps, f"synth_ecp5 -top {top}"])

// Clocks a CXXRTL model that has input streams `i` and one output stream `o`, for ctypes.

#include "design.h"

using Design = cxxrtl_design::p_top;

// Each has a bit of `valid` and of `ready`, and an equal share of the payload.
constexpr size_t STREAMS = decltype(Design::p_i____valid)::bits;
using Payload = decltype(Design::p_i____payload);
constexpr size_t ITEM_BITS = Payload::bits / STREAMS;

struct Progress {
  uint64_t taken, given, cycles;
};

static void offer(Design *design, size_t stream, uint32_t item) {
  const size_t place = stream * ITEM_BITS, chunk = place / 32;
  const uint64_t mask = ((1ull << ITEM_BITS) - 1) << place % 32, bits = uint64_t{item} << place % 32;
  uint32_t *data = design->p_i____payload.data + chunk;
  data[0] = (data[0] & ~mask) | (bits & mask);
  if (mask >> 32) data[1] = (data[1] & ~(mask >> 32)) | (bits & mask) >> 32;
}

extern "C" {

#ifdef PROBED
// The cycles in which each bit of the register `probes` was high, in all instances together.
uint64_t tallies[decltype(Design::p_probes)::bits];
#endif

Design *create() { return new Design; }

void destroy(Design *design) { delete design; }

// Offers `input_size` items to each stream, from its row of `input`, and collects `output`, with no
// stalls, until `output` is full or nothing has moved for `patience` cycles (`linger` cycles, once
// there is output). False if the model does not settle.
bool exchange(Design *design, const uint32_t *input, uint64_t input_size, uint8_t *output,
              uint64_t output_size, uint64_t patience, uint64_t linger, Progress *progress) {
  uint64_t taken[STREAMS] = {}, all_taken = 0, given = 0, cycles = 0, idle = 0;
  design->p_o____ready.set(true);
  design->p_clk.set(true);
  for (; given < output_size && idle < (given ? linger : patience); cycles++) {
    uint32_t offering = 0;
    for (size_t n = 0; n < STREAMS; n++) {
      const bool more = taken[n] < input_size;
      offering |= more << n;
      offer(design, n, more ? input[n * input_size + taken[n]] : 0u);
    }
    design->p_i____valid.set(offering);
    // Nothing happens on the falling edge, so it is skipped, which halves the work. Between eval()
    // and commit(), the outputs are those from just before the rising edge.
    design->prev_p_clk.set(false);
    if (!design->eval()) return false;
    idle++;
    const uint32_t moved = offering & design->p_i____ready.get<uint32_t>();
    for (size_t n = 0; n < STREAMS; n++) {
      if (moved >> n & 1) {
        taken[n]++;
        all_taken++;
        idle = 0;
      }
    }
    if (design->p_o____valid.get<bool>()) {
      output[given++] = design->p_o____payload.get<uint8_t>();
      idle = 0;
    }
#ifdef PROBED
    const auto &probes = design->p_probes.curr;
    for (size_t n = 0; n < probes.bits; n++) tallies[n] += probes.bit(n);
#endif
    design->commit();
  }
  *progress = {all_taken, given, cycles - idle};
  return true;
}
}

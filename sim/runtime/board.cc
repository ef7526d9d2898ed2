// Clocks a CXXRTL model of a sensor node, between a sensor of sensors.cc and a link, for ctypes.

#include "design.h"

using Design = cxxrtl_design::p_top;

// Python holds this, as `board._State`.
struct State {
  void *sensor;
  int (*step)(void *sensor, double time, int pins, double *next);
  double clock_hz, byte_cycles;
  uint64_t held;
  uint64_t cycle, taken, given, lit, flashes;
  double next_in, next_out;
  uint64_t led;
};

extern "C" {

Design *create() { return new Design; }

void destroy(Design *design) { delete design; }

// Moves a byte each way at most every `byte_cycles`. False if the model does not settle.
bool run(Design *design, State *state, uint64_t cycles, const uint8_t *input, uint64_t input_size,
         uint8_t *output) {
  State s = *state;
  uint64_t wake = 0;
  int before = -1;
  s.taken = s.given = 0;
  design->p_clk.set(true);
  for (const uint64_t end = s.cycle + cycles; s.cycle < end; s.cycle++) {
    const double now = int64_t(s.cycle);
    const bool offering = s.taken < input_size && now >= s.next_in;
    const bool accepting = !s.held && now >= s.next_out;
    design->p_i____valid.set(offering);
    if (offering) design->p_i____payload.set(input[s.taken]);
    design->p_o____ready.set(accepting);
    // As in exchange.cc, the outputs are now those from just before the rising edge.
    design->prev_p_clk.set(false);
    if (!design->eval()) return false;
    if (offering && design->p_i____ready.get<bool>()) s.taken++, s.next_in = now + s.byte_cycles;
    if (accepting && design->p_o____valid.get<bool>()) {
      output[s.given++] = design->p_o____payload.get<uint8_t>();
      s.next_out = now + s.byte_cycles;
    }
    const bool led = design->p_led.get<bool>();
    s.lit += led, s.flashes += led && !s.led, s.led = led;
    const int pins = design->p_cs__n.get<int>() | design->p_sck.get<int>() << 1 |
                     design->p_mosi.get<int>() << 2;
    design->commit();
    if (pins != before || s.cycle >= wake) {
      double next;
      const int answer = s.step(s.sensor, now / s.clock_hz, pins, &next);
      design->p_miso.set<bool>(answer & 1);
      design->p_ready.set<bool>(answer & 2);
      before = pins, wake = next * s.clock_hz;
    }
  }
  *state = s;
  return true;
}
}

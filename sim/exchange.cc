// Clocks a CXXRTL model that has one input stream `i` and one output stream `o`, for ctypes.

#include "design.h"

using Design = cxxrtl_design::p_top;

struct Progress {
  uint64_t taken, given, cycles;
};

extern "C" {

Design *create() { return new Design; }

void destroy(Design *design) { delete design; }

// Offers `input` and collects `output`, with no stalls, until `output` is full or nothing has moved
// for `patience` cycles (`linger` cycles, once there is output). False if the model does not settle.
bool exchange(Design *design, const uint32_t *input, uint64_t input_size, uint8_t *output,
              uint64_t output_size, uint64_t patience, uint64_t linger, Progress *progress) {
  uint64_t taken = 0, given = 0, cycles = 0, idle = 0;
  design->p_o____ready.set(true);
  design->p_clk.set(true);
  for (; given < output_size && idle < (given ? linger : patience); cycles++) {
    const bool offering = taken < input_size;
    design->p_i____valid.set(offering);
    design->p_i____payload.set(offering ? input[taken] : 0u);
    // Nothing happens on the falling edge, so it is skipped, which halves the work. Between eval()
    // and commit(), the outputs are those from just before the rising edge.
    design->prev_p_clk.set(false);
    if (!design->eval()) return false;
    idle++;
    if (offering && design->p_i____ready.get<bool>()) {
      taken++;
      idle = 0;
    }
    if (design->p_o____valid.get<bool>()) {
      output[given++] = design->p_o____payload.get<uint8_t>();
      idle = 0;
    }
    design->commit();
  }
  *progress = {taken, given, cycles - idle};
  return true;
}
}

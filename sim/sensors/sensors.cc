// The three accelerometers at their pins, for ctypes and for board.cc. Times are in seconds.
//
// They follow the makers' drivers (ST's iis3dwb-pid, ADI's no-OS, Linux's IIO), whose names these
// are, and share nothing with model/sensors/sensors.py. Delays that no driver states are pessimistic guesses.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace {

enum Condition { WELL, UNPLUGGED, FROZEN, READY_CUT, WRITE_PROTECTED };
enum Pin { CS_N = 1, SCK = 2, MOSI = 4, MISO = 1, READY = 2 };
using Axes = std::array<double, 3>;

struct Command {
  int address;
  bool reads, increments;
};

class Sensor {
 public:
  std::vector<Axes> signal;  // in g, looped, one for each beat of the part's own oscillator
  double clock_error = 0;
  Condition wanted = WELL;
  uint64_t violations = 0;
  std::array<uint8_t, 128> reg{};

  virtual ~Sensor() = default;
  virtual void power_up() = 0;

  // Gives the output pins, and in `next` when they may change by themselves.
  int step(double time, int pins, double *next) {
    const double period = 1 / (fastest_rate * (1 + clock_error));
    while ((now = beat * period) <= time) convert();
    now = time;
    if (pins & before & CS_N && wanted != condition) {
      if (condition == UNPLUGGED || wanted == UNPLUGGED) power_up();
      condition = wanted;
    }
    if (condition != UNPLUGGED) shift(pins);
    before = pins;
    *next = pulse_end > now ? std::min(pulse_end, beat * period) : beat * period;
    const bool wired = condition != UNPLUGGED && condition != READY_CUT;
    // A line that nothing drives is pulled up.
    return MISO * (miso || pins & CS_N || condition == UNPLUGGED) | READY * (wired && ready());
  }

 protected:
  double fastest_rate, fastest_spi, select_gap;
  int idle_clocks;  // bit 0 for SPI mode 0, bit 1 for mode 3
  double now = 0, busy_until = 0, pulse_end = 0, valid_from = 0;
  uint64_t beat = 0;
  bool unread = false;

  virtual Command decode(uint8_t byte) const = 0;
  virtual void write(int address, uint8_t value) = 0;
  virtual void measure(const Axes &g) = 0;
  virtual bool is_data(int address) const = 0;
  virtual bool ready() const = 0;
  virtual bool holds_data() const { return true; }

  static int32_t counts(double g, double g_per_count, int bits) {
    const double top = 1 << (bits - 1);
    return std::clamp(std::nearbyint(g / g_per_count), -top, top - 1);
  }

 private:
  Condition condition = WELL;
  Axes input{};
  std::array<uint8_t, 128> latched{};
  Command command{};
  int before = CS_N, bits = 0;
  uint8_t in = 0, out = 0;
  bool miso = true, spoiled = false;
  double last_rise = -1, deselected = -1;

  void convert() {
    if (condition != FROZEN) input = signal[beat % signal.size()];
    if (condition != UNPLUGGED) measure(input);
    beat++;
  }

  // A transaction that breaks a rule of the bus is counted, and does nothing more.
  void require(bool kept) { violations += !kept, spoiled |= !kept; }

  void shift(int pins) {
    const int changed = pins ^ before;
    if (changed & CS_N) {
      spoiled = now < busy_until;
      require(!(changed & SCK) && idle_clocks >> bool(pins & SCK) & 1);
      require(pins & CS_N ? bits % 8 == 0 : now - deselected >= select_gap);
      deselected = now, bits = 0, miso = true, latched = reg;
    } else if (pins & CS_N || !(changed & SCK)) {
      return;
    } else if (pins & SCK) {
      require(now - last_rise >= 0.999 / fastest_spi && !(changed & MOSI));
      last_rise = now, in = in << 1 | bool(pins & MOSI);
      if (++bits % 8 == 0 && !spoiled) take_byte();
    } else {
      miso = spoiled || bits < 8 || !command.reads || out >> (7 - bits % 8) & 1;
    }
  }

  void take_byte() {
    if (bits == 8) {
      command = decode(in);
    } else {
      if (command.reads && is_data(command.address)) unread = false;
      if (!command.reads && condition != WRITE_PROTECTED) write(command.address, in);
      command.address = (command.address + command.increments) % reg.size();
    }
    out = (holds_data() ? latched : reg)[command.address];
  }
};

class Iis3dwb : public Sensor {
  enum { COUNTER_BDR_REG1 = 0x0B, INT1_CTRL = 0x0D, WHO_AM_I = 0x0F, CTRL1_XL = 0x10 };
  enum { CTRL3_C = 0x12, CTRL4_C = 0x13, CTRL6_C = 0x15, CTRL8_XL = 0x17, OUTX_L_A = 0x28 };
  Axes smooth{};

  void reset(double takes) {
    reg = {}, unread = false, busy_until = now + takes;
    reg[WHO_AM_I] = 0x7B, reg[CTRL3_C] = 0x04;
  }
  void power_up() override {
    fastest_rate = 26667, fastest_spi = 10e6, select_gap = 0, idle_clocks = 3;
    reset(10e-3);
  }
  Command decode(uint8_t x) const override { return {x & 0x7F, x > 0x7F, bool(reg[CTRL3_C] & 4)}; }
  bool is_data(int address) const override { return address >= OUTX_L_A && address < 0x2E; }
  bool holds_data() const override { return reg[CTRL3_C] & 0x40; }
  bool ready() const override {
    const bool flag = reg[COUNTER_BDR_REG1] & 0x80 ? now < pulse_end : unread;
    return (flag && reg[INT1_CTRL] & 1) != bool(reg[CTRL3_C] & 0x20);
  }
  void write(int address, uint8_t value) override {
    if (address == CTRL3_C && value & 1) return reset(50e-6);
    if (address == CTRL1_XL) valid_from = now + 10e-3;
    if (address != WHO_AM_I && address < 0x1A) reg[address] = value;
  }
  void measure(const Axes &g) override {
    const bool settled = now >= valid_from;
    if (reg[CTRL1_XL] >> 5 != 5 || (!settled && reg[CTRL4_C] & 8)) return;
    const double mg[] = {0.061, 0.488, 0.122, 0.244}, divisors[] = {4, 10, 20, 45, 100, 200, 400, 800};
    const double pole = 1 - std::exp(-2 * M_PI / divisors[reg[CTRL8_XL] >> 5]);
    for (int axis = 0, only = reg[CTRL6_C] & 3; axis < 3; axis++) {
      smooth[axis] += pole * (g[axis] - smooth[axis]);
      double x = reg[CTRL1_XL] & 2 ? smooth[axis] : g[axis];  // lpf2_xl_en
      if (reg[CTRL8_XL] & 4) x = g[axis] - smooth[axis];      // fds
      if (!settled || (only && only != axis + 1)) x = 0;
      const int32_t value = counts(x, mg[reg[CTRL1_XL] >> 2 & 3] * 1e-3, 16);
      reg[OUTX_L_A + 2 * axis] = value, reg[OUTX_L_A + 2 * axis + 1] = value >> 8;
    }
    unread = true, pulse_end = now + 0.5 / fastest_rate;
  }
};

class Adxl355 : public Sensor {
  enum { XDATA = 0x08, FILTER = 0x28, RANGE = 0x2C, POWER_CTL = 0x2D, RESET = 0x2F };

  void power_up() override {
    fastest_rate = 4000, fastest_spi = 10e6, select_gap = 40e-9, idle_clocks = 1;
    reg = {0xAD, 0x1D, 0xED}, unread = false, busy_until = now + 1e-3;
    reg[0x27] = 0x01, reg[0x29] = 0x60, reg[RANGE] = 0x81, reg[POWER_CTL] = 0x01;
  }
  Command decode(uint8_t x) const override { return {x >> 1, bool(x & 1), true}; }
  bool is_data(int address) const override { return address >= XDATA && address < XDATA + 9; }
  bool ready() const override { return unread && now < pulse_end && !(reg[POWER_CTL] & 4); }
  void write(int address, uint8_t value) override {
    if (address == RESET) return value == 0x52 ? power_up() : void();
    if (address == POWER_CTL) valid_from = now + 10e-3;
    if (address >= 0x1E && (address != FILTER || reg[POWER_CTL] & 1)) reg[address] = value;
  }
  void measure(const Axes &g) override {
    if (reg[POWER_CTL] & 1 || now < valid_from || beat % (1 << (reg[FILTER] & 15))) return;
    for (int axis = 0; axis < 3; axis++) {
      const uint32_t value = uint32_t(counts(g[axis], 1.95e-6 * (1 << (reg[RANGE] & 3)), 20)) << 4;
      for (int byte = 0; byte < 3; byte++) reg[XDATA + 3 * axis + byte] = value >> (16 - 8 * byte);
    }
    unread = true, pulse_end = now + 0.5 / fastest_rate;
  }
};

class Adxl345 : public Sensor {
  enum { OFSX = 0x1E, BW_RATE = 0x2C, POWER_CTL, INT_ENABLE, INT_MAP, DATA_FORMAT = 0x31, DATAX0 };

  void power_up() override {
    fastest_rate = 3200, fastest_spi = 5e6, select_gap = 150e-9, idle_clocks = 2;
    reg = {0xE5}, unread = false, busy_until = now + 2e-3;
    reg[BW_RATE] = 0x0A;
  }
  Command decode(uint8_t x) const override { return {x & 0x3F, x > 0x7F, bool(x & 0x40)}; }
  bool is_data(int address) const override { return address >= DATAX0 && address < DATAX0 + 6; }
  bool ready() const override {
    return (unread && reg[INT_ENABLE] & ~reg[INT_MAP] & 0x80) != bool(reg[DATA_FORMAT] & 0x20);
  }
  void write(int address, uint8_t value) override {
    if (address == POWER_CTL) valid_from = now + 2e-3;
    if (address >= 0x1D && !is_data(address)) reg[address] = value;
  }
  void measure(const Axes &g) override {
    if (!(reg[POWER_CTL] & 8) || now < valid_from || beat % (1 << (~reg[BW_RATE] & 15))) return;
    const int range = reg[DATA_FORMAT] & 3, bits = reg[DATA_FORMAT] & 8 ? 10 + range : 10;
    for (int axis = 0; axis < 3; axis++) {
      const double x = g[axis] + int8_t(reg[OFSX + axis]) * 15.6e-3;
      uint32_t value = counts(x, 3.9e-3 * (1 << (10 + range - bits)), bits);
      if (reg[DATA_FORMAT] & 4) value <<= 16 - bits;  // JUSTIFY
      reg[DATAX0 + 2 * axis] = value, reg[DATAX0 + 2 * axis + 1] = value >> 8;
    }
    unread = true;
  }
};

}  // namespace

extern "C" {

void *create(const char *kind, const Axes *signal, uint64_t length, double clock_error) {
  const std::string name = kind;
  Sensor *sensor = name == "iis3dwb"   ? (Sensor *)new Iis3dwb
                   : name == "adxl355" ? (Sensor *)new Adxl355
                                       : new Adxl345;
  sensor->signal.assign(signal, signal + length);
  sensor->clock_error = clock_error;
  sensor->power_up();
  return sensor;
}

void destroy(void *sensor) { delete (Sensor *)sensor; }

int step(void *sensor, double time, int pins, double *next) {
  return ((Sensor *)sensor)->step(time, pins, next);
}

void suffer(void *sensor, int condition) { ((Sensor *)sensor)->wanted = Condition(condition); }

void upset(void *sensor, int address, int value) { ((Sensor *)sensor)->reg[address & 127] = value; }

uint64_t violations(void *sensor) { return ((Sensor *)sensor)->violations; }
}

#include "backend/cpu/strip_chain.h"

#include <cstring>

#include "base/fail.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {

namespace {

/// What a core can expect to find in its own cache from one step to the next.
constexpr int64_t own_cache_bytes = 1 << 19;

// The nanoseconds that each byte beyond it costs, which a chain saves.
constexpr double unwritten_byte = 0.025;
constexpr double byte_found_in_cache = 0.01;

constexpr size_t most_streams = 8;

}  // namespace

/// Works out which lines each stage computes in each round. A stage whose result lasts takes its
/// own share of them. Any other computes what the later ones ask for, so where they read through a
/// window, two tasks compute a few of the same lines.
class StripChain::Planner {
 public:
  Planner(StripChain& chain, Steps steps) : chain_(chain), steps_(steps) {}

  bool plan(const std::function<bool(int)>& is_private) {
    if (!find_links()) return false;
    find_held(is_private);
    find_streams();
    const Strips& pacer = coarsest();
    const int64_t total = pacer.lines();
    const int64_t tasks = task_count(pacer);
    const int64_t rounds = ceil_div(round_count(), tasks);
    const auto cut = [&](int64_t round) {
      const int64_t line = total * round / (tasks * rounds);
      // Whole register tiles, where that leaves the rounds nearly equal.
      const bool is_long = total / (tasks * rounds) >= 4 * int64_t{kernels::product_rows};
      return Fraction{
          pacer.cut_before(is_long && line < total ? line - line % kernels::product_rows : line),
          total};
    };
    for (int64_t task = 0; task < tasks; ++task) {
      std::vector<Fraction> cuts;
      for (int64_t round = 0; round <= rounds; ++round) cuts.push_back(cut(task * rounds + round));
      if (cuts.front().part < cuts.back().part && !add_task(cuts)) return false;
    }
    chain_.tasks_ = std::ssize(chain_.rounds_);
    lay_out_scratch();
    chain_.saved_nanoseconds_ = saved_by_cache() - added_nanoseconds_;
    return true;
  }

 private:
  struct Place {
    size_t stage;
    size_t operand;
  };
  /// A later stage touches the buffer that an earlier one writes.
  struct Link {
    Place writer;
    Place user;
  };
  /// How far the chain has come through all its lines.
  struct Fraction {
    int64_t part;
    int64_t whole;
  };

  const Strips& strips(size_t stage) const { return *steps_[stage].kernel->strips(); }
  const Strips::Use& use(Place place) const { return strips(place.stage).uses[place.operand]; }
  Schedule::Address address(Place place) const {
    return steps_[place.stage].operands[place.operand];
  }
  Span bytes_of(Place place, Span lines) const {
    const auto [first, end] = strips(place.stage).bytes_of(place.operand, lines);
    return {address(place).offset + first, address(place).offset + end};
  }

  bool find_links() {
    for (size_t stage = 0; stage < steps_.size(); ++stage) {
      for (size_t operand = 0; operand < steps_[stage].operands.size(); ++operand) {
        const Place place{stage, operand};
        std::vector<Place>& before = places_[address(place).buffer];
        for (const Place other : before) {
          if (other.stage == stage || (!use(other).is_written && !use(place).is_written)) continue;
          // Another task may still need what a later stage would overwrite.
          if (!use(other).is_written || use(other).pitch == 0 || use(place).pitch == 0)
            return false;
          links_.push_back({other, place});
        }
        before.push_back(place);
      }
    }
    // It is one chain only if something passes from each part of it to the rest.
    for (size_t stage = 1; stage < steps_.size(); ++stage) {
      if (std::ranges::none_of(links_, [&](const Link& link) {
            return link.writer.stage < stage && stage <= link.user.stage &&
                   !use(link.user).is_written;
          }))
        return false;
    }
    return true;
  }

  bool is_read_here(int buffer) const {
    return std::ranges::any_of(links_, [&](const Link& link) {
      return address(link.user).buffer == buffer && !use(link.user).is_written;
    });
  }

  void find_held(const std::function<bool(int)>& is_private) {
    for (const Schedule::Step& step : steps_) {
      chain_.stages_.push_back({step.kernel, chain_.operand_count_});
      chain_.operand_count_ += step.operands.size();
    }
    lasts_.resize(steps_.size());
    for (const auto& [buffer, places] : places_) {
      const bool is_held = is_private(buffer) && is_read_here(buffer);
      if (is_held) chain_.held_.push_back({buffer});
      for (const Place place : places) {
        if (is_held) {
          chain_.held_.back().operands.emplace_back(
              chain_.stages_[place.stage].first_operand + place.operand, address(place).offset);
        } else if (use(place).is_written) {
          lasts_[place.stage] = true;
        }
      }
    }
    capacities_.resize(chain_.held_.size());
  }

  /// The fullest use of each large tensor outside the scratch, unless it skips much of it.
  void find_streams() {
    int64_t bytes = 0;
    for (const auto& [buffer, places] : places_) {
      const Place fullest = std::ranges::max(places, {}, [&](Place place) {
        return static_cast<double>(use(place).extent) / static_cast<double>(use(place).pitch + 1);
      });
      const WindowAxis& window = strips(fullest.stage).window;
      const bool skips = 2 * use(fullest).extent <= use(fullest).pitch ||
                         (use(fullest).has_window && window.stride > window.reach());
      if (chain_.holds(buffer) || skips || spilled_bytes(places) == 0) continue;
      if (streams_.size() == most_streams) break;
      streams_.push_back(fullest);
      bytes += lined_bytes(places);
    }
    int64_t steps = 0;
    for (size_t stage = 0; stage < steps_.size(); ++stage) steps += strips(stage).fetching_steps;
    if (steps == 0) return streams_.clear();
    constexpr int64_t line_bytes = 64;
    chain_.fetching_step_ = std::min(ceil_div(bytes, steps), line_bytes);
  }

  /// How much of a buffer would not stay in the threads' own caches from one step to the next.
  double spilled_bytes(const std::vector<Place>& places) const {
    const auto bytes = static_cast<double>(lined_bytes(places));
    return bytes * std::clamp(2 * bytes / available_threads() / own_cache_bytes - 1, 0.0, 1.0);
  }

  const Strips& coarsest() const {
    return *std::ranges::min(steps_, {}, [](const Schedule::Step& step) {
              return step.kernel->strips()->lines() / step.kernel->strips()->grain;
            }).kernel->strips();
  }

  /// The most that any stage touches of a buffer by lines.
  int64_t lined_bytes(const std::vector<Place>& places) const {
    int64_t most = 0;
    for (const Place place : places)
      most = std::max(most, bytes_of(place, {0, strips(place.stage).lines()}).size());
    return most;
  }

  int64_t round_count() const {
    constexpr int64_t strip_bytes = 5 << 16;
    int64_t bytes = 0;
    for (const auto& [buffer, places] : places_) bytes += lined_bytes(places);
    return std::max<int64_t>(ceil_div(bytes, strip_bytes), 1);
  }

  bool repeats_lines() const {
    const auto overlaps = [&](const Link& link) {
      const WindowAxis& window = strips(link.user.stage).window;
      return use(link.user).has_window && window.reach() > window.stride;
    };
    return std::ranges::any_of(links_, overlaps) ||
           std::ranges::any_of(steps_, [](const Schedule::Step& step) {
             return step.kernel->strips()->starting_nanoseconds > 0;
           });
  }

  double nanoseconds() const {
    double sum = 0;
    for (size_t stage = 0; stage < steps_.size(); ++stage) sum += strips(stage).nanoseconds;
    return sum;
  }

  int64_t task_count(const Strips& pacer) const {
    constexpr double longest_task = 250'000;
    const int64_t threads = available_threads();
    int64_t count = static_cast<int64_t>(nanoseconds() / longest_task) + 1;
    if (!repeats_lines()) count = std::max({count, round_count(), 4 * threads});
    return std::min(round_up(count, threads), ceil_div(pacer.lines(), pacer.grain));
  }

  /// The lines that each stage must have by the time the chain has come from `from` to `to`. Empty
  /// if a stage would read lines that are another task's to write.
  std::vector<Span> needed(Fraction from, Fraction to) const {
    std::vector<Span> lines(steps_.size());
    for (size_t stage = steps_.size(); stage-- > 0;) {
      const Strips& own = strips(stage);
      const auto line_at = [&](Fraction at) {
        return own.cut_before(static_cast<int64_t>(__int128{own.lines()} * at.part / at.whole));
      };
      Span& run = lines[stage];
      if (lasts_[stage]) run = {line_at(from), line_at(to)};
      for (const auto& [writer, user] : links_) {
        if (writer.stage != stage || lines[user.stage].size() == 0) continue;
        const auto [first, end] = bytes_of(user, lines[user.stage]);
        const int64_t offset = address(writer).offset;
        const Span asked = own.lines_of(writer.operand, {first - offset, end - offset});
        if (first == end || asked.size() <= 0) continue;
        if (lasts_[stage] && (asked.first < run.first || asked.end > run.end)) return {};
        if (run.size() == 0) run = asked;
        run = {own.cut_before(std::min(run.first, asked.first)),
               own.cut_after(std::max(run.end, asked.end))};
      }
    }
    return lines;
  }

  bool add_task(std::span<const Fraction> cuts) {
    // What is left for each stage to do.
    std::vector<Span> left = needed(cuts.front(), cuts.back());
    if (left.empty()) return false;
    for (size_t stage = 0; stage < steps_.size(); ++stage) {
      const Strips& own = strips(stage);
      const double share =
          static_cast<double>(left[stage].size()) / static_cast<double>(own.lines());
      added_nanoseconds_ += own.nanoseconds * share;
      if (left[stage].first % own.window.output != 0)
        added_nanoseconds_ += own.starting_nanoseconds;
    }
    std::vector<Round>& rounds = chain_.rounds_.emplace_back();
    std::vector<int64_t> filled_to(chain_.held_.size(), 0);
    for (const Fraction cut : cuts.subspan(1)) {
      const std::vector<Span> by_now = needed(cuts.front(), cut);
      if (by_now.empty()) return false;
      Round& round = rounds.emplace_back();
      for (size_t stage = 0; stage < steps_.size(); ++stage)
        round.lines.push_back({left[stage].first, std::max(left[stage].first, by_now[stage].end)});
      for (size_t held = 0; held < filled_to.size(); ++held)
        round.holdings.push_back(hold(held, left, round.lines, filled_to[held]));
      for (const Place place : streams_) {
        if (round.lines[place.stage].size() == 0) continue;
        round.streams.emplace_back(
            chain_.stages_[place.stage].first_operand + place.operand,
            strips(place.stage).bytes_of(place.operand, round.lines[place.stage]));
      }
      for (size_t stage = 0; stage < steps_.size(); ++stage)
        left[stage].first = round.lines[stage].end;
    }
    return true;
  }

  /// A tensor's memory starts at the first byte that a stage has yet to touch.
  Holding hold(size_t held, std::span<const Span> left, std::span<const Span> now,
               int64_t& filled_to) {
    int64_t first = INT64_MAX;
    int64_t end = filled_to;
    for (const Place place : places_.at(chain_.held_[held].buffer)) {
      if (left[place.stage].size() > 0)
        first = std::min(first, bytes_of(place, left[place.stage]).first);
      if (now[place.stage].size() > 0) end = std::max(end, bytes_of(place, now[place.stage]).end);
    }
    if (first == INT64_MAX) return {};  // the task has done with it
    first -= first % vector_alignment;
    const Holding holding{first, std::max<int64_t>(filled_to - first, 0)};
    capacities_[held] = std::max(capacities_[held], end - first);
    filled_to = end;
    added_nanoseconds_ += 0.01 * static_cast<double>(holding.filled_bytes);
    return holding;
  }

  void lay_out_scratch() {
    int64_t used = 0;
    const auto take = [&](int64_t bytes) {
      return std::exchange(used, used + round_up(bytes, vector_alignment));
    };
    take(static_cast<int64_t>(chain_.operand_count_ * sizeof(std::byte*)));
    for (size_t held = 0; held < capacities_.size(); ++held)
      chain_.held_[held].scratch_offset = take(capacities_[held]);
    size_t most = 0;
    for (Stage& stage : chain_.stages_) {
      stage.carried_offset = take(stage.kernel->strips()->carried_bytes);
      most = std::max(most, stage.kernel->scratch_bytes());
    }
    chain_.stage_scratch_offset_ = used;
    chain_.scratch_bytes_ = static_cast<size_t>(used) + most;
  }

  /// The stages' own time, and that of the trips to the shared cache that they no longer make.
  double saved_by_cache() const {
    const auto threads = static_cast<double>(available_threads());
    double saved = nanoseconds();
    for (const auto& [buffer, places] : places_) {
      if (!is_read_here(buffer)) continue;
      saved +=
          spilled_bytes(places) * (chain_.holds(buffer) ? unwritten_byte : byte_found_in_cache);
    }
    for (const Place place : streams_)
      saved += byte_found_in_cache * spilled_bytes(places_.at(address(place).buffer));
    // Lines that are too long for the cache gain nothing.
    if (chain_.stage_scratch_offset_ > 3 * own_cache_bytes / 2) return 0;
    // With its longer tasks, the threads wait more for each other at the end.
    constexpr double finishing_apart = 0.02;
    const double turns = std::ceil(static_cast<double>(chain_.tasks_) / threads);
    return saved - nanoseconds() *
                       (turns * threads / static_cast<double>(chain_.tasks_) - 1 + finishing_apart);
  }

  StripChain& chain_;
  Steps steps_;
  std::map<int, std::vector<Place>> places_;  ///< in each buffer
  std::vector<Link> links_;
  std::vector<Place> streams_;
  std::vector<bool> lasts_;  ///< for each stage: whether it writes a tensor that is not held
  std::vector<int64_t> capacities_;
  double added_nanoseconds_ = 0;
};

std::shared_ptr<StripChain> StripChain::make(Steps steps,
                                             const std::function<bool(int)>& is_private) {
  auto chain = std::make_shared<StripChain>();
  return Planner(*chain, steps).plan(is_private) ? chain : nullptr;
}

bool StripChain::holds(int buffer) const {
  return std::ranges::count(held_, buffer, &Held::buffer) > 0;
}

void StripChain::run(int64_t task, std::byte* const* operands, std::byte* scratch) const {
  auto** const own = reinterpret_cast<std::byte**>(scratch);
  std::copy_n(operands, operand_count_, own);
  const std::vector<Round>& rounds = rounds_[task];
  for (size_t index = 0; index < rounds.size(); ++index) {
    const Round& round = rounds[index];
    for (size_t i = 0; i < held_.size(); ++i) {
      std::byte* const memory = scratch + held_[i].scratch_offset;
      const auto [first_byte, filled_bytes] = round.holdings[i];
      if (filled_bytes > 0) {
        std::memmove(memory, memory + (first_byte - rounds[index - 1].holdings[i].first_byte),
                     static_cast<size_t>(filled_bytes));
      }
      for (const auto& [operand, offset] : held_[i].operands)
        own[operand] = memory + (offset - first_byte);
    }
    // A thread's next task is usually the one that follows.
    const Round& next =
        index + 1 < rounds.size() ? rounds[index + 1] : rounds_[(task + 1) % tasks_][0];
    detail::SmallVector<Lookahead::Stretch, most_streams> stretches;
    for (const auto& [operand, bytes] : next.streams)
      stretches.push_back({operands[operand] + bytes.first, bytes.size()});
    Lookahead ahead{stretches, fetching_step_};
    for (size_t i = 0; i < stages_.size(); ++i) {
      const auto& [kernel, first_operand, carried_offset] = stages_[i];
      const Span lines = round.lines[i];
      if (lines.size() == 0) continue;
      kernel->run_strip({lines, scratch + carried_offset, lines.first > rounds[0].lines[i].first,
                         fetching_step_ ? &ahead : nullptr},
                        own + first_operand, scratch + stage_scratch_offset_);
    }
  }
}

std::string StripChain::describe() const {
  size_t strips = 0;
  for (const std::vector<Round>& rounds : rounds_) strips += rounds.size();
  std::string text = fmt::format("{} strips through ", strips);
  for (const Stage& stage : stages_)
    text += (&stage == stages_.data() ? "" : ", then ") + stage.kernel->describe();
  return text;
}

}  // namespace plait::cpu

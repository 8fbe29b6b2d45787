// The ops on text. They are plain C++, which runs between plans.
#include <algorithm>
#include <set>

#include "base/system.h"
#include "onnx/node.h"
#include "tensor/apply.h"

#ifdef PLAIT_WITH_FILES
#include <re2/re2.h>
#endif

namespace plait::onnx {
namespace {

using Texts = std::vector<std::string>;
constexpr int64_t any_size = -1;

/// `function` takes the inputs, and gives tensors of these types. A size may be `any_size`.
template <class Function>
std::vector<Tensor> on_host(Node& node, const std::vector<Tensor>& inputs, const ir::Types& results,
                            Function function) {
  ir::Host host{{results, {}}, {}, node.op(), node.serialized_attributes()};
  for (size_t i = 0; i < results.size(); ++i) {
    for (size_t axis = 0; axis < results[i].shape.size(); ++axis) {
      if (results[i].shape[axis].is(any_size)) host.open_sizes.push_back({i, axis});
    }
  }
  host.function = [function = std::move(function)](std::span<const Array* const> arrays) {
    std::vector<Tensor> given;
    for (const Array* array : arrays) given.emplace_back(*array);
    std::vector<Array> made;
    for (const auto& entry : detail::to_named_tensors(function(given)))
      made.push_back(entry.second.array());
    return made;
  };
  return apply_host(std::move(host), inputs);
}

const Tensor& text_input(Node& node, size_t index) {
  require_kind("a text op", node[index].dtype(), strings);
  return node[index];
}

Results string_concat(Node& node) {
  const std::vector<Tensor> both = broadcast_arrays({text_input(node, 0), text_input(node, 1)});
  return on_host(node, both, {{string, both[0].shape()}}, [](const std::vector<Tensor>& given) {
    Texts texts = given[0].to_vector<std::string>();
    std::ranges::transform(texts, given[1].to_vector<std::string>(), texts.begin(), std::plus());
    return reshape(asarray(texts), given[0].shape());
  });
}

/// With no delimiter, a run of white space is one, and none counts at either end.
Texts split_text(std::string_view rest, std::string_view delimiter, int64_t most_cuts) {
  constexpr std::string_view spaces = " \t\n\r\f\v";
  for (Texts parts;;) {
    if (delimiter.empty()) {
      rest.remove_prefix(std::min(rest.find_first_not_of(spaces), rest.size()));
      if (rest.empty()) return parts;
    }
    const size_t end = std::ssize(parts) == most_cuts ? rest.npos
                       : delimiter.empty()            ? rest.find_first_of(spaces)
                                                      : rest.find(delimiter);
    parts.emplace_back(rest.substr(0, end));
    if (end == rest.npos) return parts;
    rest.remove_prefix(end + delimiter.size());
  }
}

Results string_split(Node& node) {
  const Tensor& x = text_input(node, 0);
  Shape widest = x.shape();
  widest.push_back(any_size);
  const auto split_all = [delimiter = node.text("delimiter", ""),
                          most = node.integer("maxsplit", -1)](const std::vector<Tensor>& given) {
    std::vector<Texts> rows;
    std::vector<int64_t> counts;
    for (const std::string& text : given[0].to_vector<std::string>())
      counts.push_back(std::ssize(rows.emplace_back(split_text(text, delimiter, most))));
    Shape shape = given[0].shape();
    shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
    Texts all(element_count(shape));
    for (size_t i = 0; i < rows.size(); ++i)
      std::ranges::move(rows[i], all.begin() + int64_t{shape.back() * i});
    return std::array{reshape(asarray(all), shape), reshape(asarray(counts), given[0].shape())};
  };
  return on_host(node, {x}, {{string, widest}, {int64, x.shape()}}, split_all);
}

Results string_normalizer(Node& node) {
  const Tensor& x = text_input(node, 0);
  detail::require(x.ndim() > 0, {"StringNormalizer", "one row of words", &x.shape()});
  detail::require_equal(x.size(), x.shape(-1),
                        {"StringNormalizer", "one row of words", &x.shape()});
  node.ignore("locale");  // letters change case by Unicode's own rules
  const size_t action = node.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  const auto key = [exact = node.flag("is_case_sensitive")](const std::string& word) {
    return exact ? word : with_case(word, false);
  };
  std::set<std::string> stops;
  for (const std::string& word : node.texts("stopwords")) stops.insert(key(word));
  Shape shape(x.ndim(), 1);
  shape.back() = any_size;
  return on_host(node, {x}, {{string, shape}}, [=](const std::vector<Tensor>& given) {
    Texts kept;
    for (const std::string& word : given[0].to_vector<std::string>()) {
      if (!stops.contains(key(word)))
        kept.push_back(action == 0 ? word : with_case(word, action == 2));
    }
    return reshape(asarray(kept.empty() ? Texts(1) : kept), shape);
  });
}

#ifdef PLAIT_WITH_FILES
Results regex_full_match(Node& node) {
  const auto pattern = std::make_shared<const RE2>(node.text("pattern", ""), RE2::Quiet);
  if (!pattern->ok()) fail(ErrorKind::value, "its pattern is wrong: {}", quote(pattern->error()));
  return on_host(node, {text_input(node, 0)}, {{bool_, node[0].shape()}},
                 [pattern](const std::vector<Tensor>& given) {
                   std::vector<std::uint8_t> matches;
                   for (const std::string& text : given[0].to_vector<std::string>())
                     matches.push_back(RE2::FullMatch(text, *pattern));
                   return reshape(asarray(matches, bool_), given[0].shape());
                 });
}
#endif

/// How often each n-gram of a pool occurs. Numbers are compared as their text.
class NgramCounter {
 public:
  explicit NgramCounter(Node& node)
      : shortest_(node.integer("min_gram_length")),
        longest_(node.integer("max_gram_length")),
        most_skips_(node.integer("max_skip_count")),
        weights_(node.reals("weights")) {
    node.text("mode");
    mode_ = node.choice("mode", {"TF", "IDF", "TFIDF"});
    Texts pool = node.texts("pool_strings");
    for (const int64_t number : node.integers("pool_int64s", Ints()))
      pool.push_back(std::to_string(number));
    Ints starts = node.integers("ngram_counts");
    starts.push_back(std::ssize(pool));
    const Ints columns = node.integers("ngram_indexes");
    detail::require(std::ranges::is_sorted(starts) && starts[0] >= 0 && !columns.empty() &&
                        std::ranges::min(columns) >= 0 && shortest_ >= 1,
                    {"TfIdfVectorizer", "n-grams in order of length, and a column for each"});
    width = Size(std::ranges::max(columns)) + 1;
    size_t next = 0;
    for (int64_t n = 1; n < std::ssize(starts); ++n) {
      for (int64_t at = starts[n - 1]; at + n <= starts[n] && next < columns.size(); at += n)
        columns_.emplace(Texts(pool.begin() + at, pool.begin() + at + n), columns[next++]);
    }
    longest_ = std::min(longest_, std::ssize(starts) - 1);
  }

  void count(std::span<const std::string> words, std::span<float> row) const {
    for (int64_t n = shortest_; n <= longest_; ++n) {
      for (int64_t step = 1; step - 1 <= (n == 1 ? 0 : most_skips_) && step <= std::ssize(words);
           ++step) {
        for (int64_t first = 0; first + (n - 1) * step < std::ssize(words); ++first) {
          Texts gram;
          for (int64_t i = 0; i < n; ++i) gram.push_back(words[first + i * step]);
          if (const auto found = columns_.find(gram); found != columns_.end()) ++row[found->second];
        }
      }
    }
    for (size_t i = 0; i < row.size() && mode_ > 0; ++i)
      row[i] =
          (mode_ == 1 ? std::min(row[i], 1.0F) : row[i]) * (i < weights_.size() ? weights_[i] : 1);
  }

  int64_t width = 0;

 private:
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skips_;
  std::vector<float> weights_;
  size_t mode_ = 0;
  std::map<Texts, int64_t> columns_;
};

Results tf_idf(Node& node) {
  const NgramCounter counter(node);
  detail::require(node[0].ndim() > 0, {"TfIdfVectorizer", "rows of words", &node[0].shape()});
  const auto widened_rows = [width = counter.width](Shape shape) {
    return shape.back() = width, shape;
  };
  return on_host(node, {node[0]}, {{float32, widened_rows(node[0].shape())}},
                 [=](const std::vector<Tensor>& given) {
                   const Texts words = given[0].to_vector<std::string>();
                   const int64_t length = given[0].shape(-1);
                   const Tensor counts = zeros(widened_rows(given[0].shape()));
                   for (int64_t row = 0; row * length < std::ssize(words); ++row)
                     counter.count(
                         std::span(words).subspan(row * length, length),
                         counts.span<float>().subspan(row * counter.width, counter.width));
                   return counts;
                 });
}

}  // namespace

void add_string_ops(OpTable& table) {
  table["StringConcat"] = string_concat;
  table["StringSplit"] = string_split;
  table["StringNormalizer"] = string_normalizer;
  table["TfIdfVectorizer"] = tf_idf;
#ifdef PLAIT_WITH_FILES
  table["RegexFullMatch"] = regex_full_match;
#endif
}

}  // namespace plait::onnx

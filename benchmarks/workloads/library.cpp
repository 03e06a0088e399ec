// A workload that is mostly the C++ standard library: regular expressions, containers, sorting,
// hashing and random numbers. Its branches are those of real, heavily inlined code.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

static std::mt19937 generator(2015);

static std::string word() {
  std::geometric_distribution<int> length(0.25), letter(0.2);
  std::string text;
  for (int n = length(generator); n >= 0; n--)
    text += generator() % 16 ? 'a' + letter(generator) % 26 : '0' + generator() % 10;
  return text;
}

static long match(const std::vector<std::string> &words) {
  const char *patterns[] = {"[a-d]+[0-9]?", "(ab|ba|c)+[^e]*", "\\w{2,5}\\d", "^(.)\\1.*$"};
  long matches = 0;
  for (size_t start = 0; start + 50 <= words.size() / 10; start += 50) {
    std::regex pattern(patterns[start / 50 % 4] + std::string("|") + words[start]);
    for (size_t i = start; i < start + 50; i++)
      matches += std::regex_search(words[i], pattern);
  }
  return matches;
}

static long count(const std::vector<std::string> &words) {
  std::unordered_map<std::string, int> counts;
  std::map<std::string, int> ordered;
  std::multiset<size_t> lengths;
  for (const auto &text : words) {
    if (++counts[text] % 7 == 0)
      ordered.erase(text);
    else
      ordered[text]++;
    lengths.insert(text.size());
  }
  return ordered.size() + lengths.count(3);
}

static long order(std::vector<std::string> words) {
  auto shorter = [](const auto &a, const auto &b) { return a.size() < b.size(); };
  std::nth_element(words.begin(), words.begin() + words.size() / 2, words.end());
  std::stable_sort(words.begin(), words.end(), shorter);
  std::sort(words.begin(), words.end());
  return std::unique(words.begin(), words.end()) - words.begin();
}

static long simulate() {
  std::priority_queue<double> events;
  std::deque<int> waiting;
  std::normal_distribution<double> delay(1, 2);
  std::poisson_distribution<int> arrivals(14);
  for (int step = 0; step < 20000; step++) {
    events.push(delay(generator));
    if (events.size() > 500)
      events.pop();
    waiting.push_back(arrivals(generator));
    while (!waiting.empty() && waiting.front() < step % 40)
      waiting.pop_front();
  }
  return waiting.size();
}

int main() {
  std::vector<std::string> words(40000);
  std::generate(words.begin(), words.end(), word);
  long result = match(words);
  result += count(words);
  result += order(words);
  result += simulate();
  std::printf("%ld\n", result);
}

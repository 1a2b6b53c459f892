// Counts the words and pairs of words of standard input, and ranks the pairs.
#include <algorithm>
#include <cstdio>
#include <sparsehash/dense_hash_map>
#include <string_view>
#include <vector>

int main() {
  static char text[1 << 18];
  char *end = text + std::fread(text, 1, sizeof text, stdin);
  google::dense_hash_map<std::string_view, unsigned> words;
  google::dense_hash_map<unsigned, int> pairs;
  words.set_empty_key(" ");
  pairs.set_empty_key(~0u);
  unsigned previous = 0;
  for (char *word = text, *stop; word < end; word = stop + 1) {
    stop = std::find_if(word, end, [](char letter) { return letter <= ' '; });
    std::string_view spelling(word, stop - word);
    unsigned number = words.insert({spelling, words.size()}).first->second;
    pairs[previous * 40503 + number]++;
    previous = number;
  }
  std::vector<std::pair<int, unsigned>> ranking;
  for (auto [pair, count] : pairs)
    ranking.emplace_back(-count, pair);
  std::sort(ranking.begin(), ranking.end());
  for (size_t rank = 1; rank < ranking.size(); rank *= 2)
    std::printf("%d %u\n", -ranking[rank].first, ranking[rank].second);
}

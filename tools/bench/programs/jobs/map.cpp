// map COUNT: fills a std::map with small vectors, and then reads it twice in order.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

int main(int argc, char **argv)
{
    const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
    std::map<long, std::vector<double>> table;
    for (long key = 0; key < count; key++)
        table[key].assign(20, static_cast<double>(key % 97));
    double total = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (const auto &entry : table)
            total += entry.second[7];
    }
    std::printf("answer %.0f\n", total);
}

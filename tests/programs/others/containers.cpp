// Containers that two threads fill and the main thread frees, for linking with each allocator.
// They use plain, sized and aligned delete, and realloc.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <string>
#include <vector>

namespace
{

struct alignas(128) Line {
    uint64_t value;
};

struct Store {
    std::map<int, std::string> names;
    std::vector<Line> lines;
    std::vector<std::vector<int>> blocks;
};

Store fill(int seed)
{
    Store store;
    for (int i = 0; i < 150000; i++) {
        store.names[i] = std::string(100 + i % 100, static_cast<char>('a' + (i + seed) % 26));
        if (i % 4 == 0)
            store.lines.push_back({static_cast<uint64_t>(i)});
        if (i % 1000 == 0)
            store.blocks.emplace_back(i % 50000 == 0 ? 600000 : 10000, i);
    }
    return store;
}

uint64_t checksum(const Store &store)
{
    uint64_t sum = 0;
    for (const auto &[key, name] : store.names)
        sum = sum * 31 + key + name.back();
    for (const Line &line : store.lines)
        sum = sum * 31 + line.value;
    for (const auto &block : store.blocks)
        sum = sum * 31 + block.back();
    return sum;
}

uint64_t checksum_of_growing_block()
{
    uint64_t *values = nullptr;
    size_t count = 0;
    for (size_t room = 16; room <= 1 << 20; room *= 2) {
        values = static_cast<uint64_t *>(std::realloc(values, room * sizeof *values));
        if (!values)
            std::abort();
        for (; count < room; count++)
            values[count] = count;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = sum * 31 + values[i];
    std::free(values);
    return sum;
}

} // namespace

int main()
{
    for (int round = 0; round < 2; round++) {
        auto first = std::async(std::launch::async, fill, round);
        auto second = std::async(std::launch::async, fill, round + 7);
        const Store stores[] = {first.get(), second.get()};
        const uint64_t sum =
            checksum(stores[0]) + checksum(stores[1]) + checksum_of_growing_block();
        std::puts(std::to_string(sum).c_str());
    }
    return 0;
}

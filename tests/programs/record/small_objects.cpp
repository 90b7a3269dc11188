// small_objects NODES kill|finish: memory in small objects of three sizes, allocated in turn.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

static void *volatile last;

// With glibc's header, a node takes 64 bytes, a name 32 and a page 4,000.
int main(int, char **argv)
{
    const long count = std::strtol(argv[1], nullptr, 10);
    std::vector<char> buffer(15 << 20, 1); // site: vector
    std::map<long, long> index;
    for (long i = 0; i < count; i++) {
        index.emplace_hint(index.end(), i, i); // site: map
        for (int j = 0; j < 2; j++)
            last = std::malloc(17); // site: names
        if (i % 64 == 0)
            last = std::memset(std::malloc(3992), 1, 3992); // site: pages
        if (i % 4 == 0) {
            last = std::malloc(1000); // site: scratch
            std::free(last);
        }
    }
    if (std::strcmp(argv[2], "kill") == 0)
        std::raise(SIGKILL);
    std::printf("%zu\n", index.size() + buffer.size());
}

// Takes a compiler some 250 MiB, as C++20. Each value of UNIT gives another object file.
#include <bits/stdc++.h>

#ifndef UNIT
#define UNIT 0
#endif

template <int Kind> struct Key {
    int value;
    bool operator<(const Key &other) const
    {
        return value < other.value;
    }
};

template <int Kind> static std::size_t index_size()
{
    std::map<Key<Kind>, std::vector<Key<Kind>>> index;
    index[{Kind}].push_back({UNIT});
    return index.size();
}

std::size_t total_size()
{
    return index_size<0>() + index_size<1>();
}

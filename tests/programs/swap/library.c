/* A library with static data, of which half is initialised. */
char zeroed_data[8 << 20] __attribute__((aligned(4096)));
char initialised_data[8 << 20] __attribute__((aligned(4096))) = {[0] = 1, [5 << 20] = 2};

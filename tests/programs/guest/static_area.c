/* A library with static arrays that are large enough to spill. */
char area[13 << 20];

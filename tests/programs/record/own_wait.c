/* With -DLIBRARY, a library with a wait() of its own. Without, a program that calls it. */
int wait(const char *unit, int count, double seconds_each);

#ifdef LIBRARY
int wait(const char *unit, int count, double seconds_each)
{
    return unit ? -1 : (int)(count * seconds_each);
}
#else
int main(void)
{
    return wait(0, 6, 7.0);
}
#endif

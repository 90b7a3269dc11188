/* That it imports dlvsym() is enough to have glibc's symbols redirected before main. */
#include <dlfcn.h>

void *look_up(const char *name, const char *version)
{
    return dlvsym(RTLD_DEFAULT, name, version);
}

/* What only the shared library does: it looks at the process as it is loaded, and it answers dlsym in stock's place. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

/* In src/capi/startup.rs. */
void h5keel_examine_process(void);

__attribute__((constructor)) static void loaded(void) { h5keel_examine_process(); }

/* A program that opens stock's library and asks that handle for a name would get stock's function, which cannot work
 * while h5keel has taken the names that it uses in turn. So h5keel's dlsym gives its own instead.
 *
 * The C library takes RTLD_NEXT and RTLD_DEFAULT to be relative to the return address. Those requests must therefore
 * be passed on by a jump, which compilers make of a last call on these processors when they optimise. */
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

typedef void *Lookup(void *handle, const char *name);

/* The C library's dlsym, or that of another library which stands in for it. Sanitizers ask for it before any
 * constructor has run, and before their own versions of the string functions work. */
__attribute__((noinline)) static Lookup *next_dlsym(void)
{
    static Lookup *known;
    Lookup *next = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!next) {
        Lookup *of_libc = (Lookup *)dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
        next = (Lookup *)of_libc(RTLD_NEXT, "dlsym");
        if (!next)
            next = of_libc;
        __atomic_store_n(&known, next, __ATOMIC_RELAXED);
    }
    return next;
}

static int is_in_stock(const void *address)
{
    Dl_info place;
    if (!address || !dladdr(address, &place) || !place.dli_fname)
        return 0;
    const char *slash = strrchr(place.dli_fname, '/');
    return strncmp(slash ? slash + 1 : place.dli_fname, "libhdf5", strlen("libhdf5")) == 0;
}

/* Not from the global scope, where a profiler that asks for the real function would find its own. */
static void *own_symbol(const char *name)
{
    Dl_info place;
    void *self = dladdr((void *)loaded, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!self)
        return NULL;
    void *address = next_dlsym()(self, name);
    dlclose(self);
    return address;
}

__attribute__((noinline)) static void *find_hdf5_name(void *handle, const char *name)
{
    void *ours = own_symbol(name);
    /* This comes last, so that dlerror speaks of the program's own request. */
    void *found = next_dlsym()(handle, name);
    return ours && is_in_stock(found) ? ours : found;
}

void *dlsym(void *restrict handle, const char *restrict name)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && name[0] == 'H' && name[1] == '5')
        return find_hdf5_name(handle, name);
    return next_dlsym()(handle, name);
}

#endif

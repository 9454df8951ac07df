/* Preloaded first, it holds a lock around fork that a new thread needs, as ThreadSanitizer does. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static __thread bool holds_lock;

pid_t fork(void)
{
    holds_lock = true;
    pid_t child = NEXT(fork)();
    holds_lock = false;
    return child;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data)
{
    if (holds_lock)
        abort(); /* where the real one would hang */
    return NEXT(pthread_create)(thread, attributes, run, data);
}

/* rehearse IDENTITY SCRIPT...: follows each script on the fakes. */
#include "warm/preload/rehearsal/rehearsal.h"
#include "warm/script.h"

#include <stdlib.h>
#include <unistd.h>

static bool has_waited;

/* Every library is there from the start, so a script that waits would wait in vain. */
int usleep(useconds_t unused) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    has_waited = unused;
    return 0;
}

static bool may_go_on(void)
{
    return !has_waited;
}

int main(int count, char **arguments)
{
    struct cs_started started = {.driver = dlopen("libcuda.so.1", RTLD_NOW), .context = &started};

    if (!started.driver || !dlopen("libkernels.so", RTLD_NOW) || !dlopen("libframework.so", RTLD_NOW))
        return 1;
    for (int i = 2; i < count; i++) {
        has_waited = false;
        setenv(CS_SCRIPTS_VARIABLE, arguments[i], 1);
        cs_rehearse(strtoull(arguments[1], NULL, 10), &started, 0, may_go_on);
    }
    return 0;
}

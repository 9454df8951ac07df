/* What the test programs share. Each is a list of scenarios, chosen by the first argument. */
#pragma once

#include "fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                   \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

#define CHECK(call) EXPECT((call) == 0)

/* Macros, so that the line which a report names is the scenario's own. */
#define LAUNCH_ON(stream, kernel, us) \
    CHECK(cudaLaunchKernel(kernel, (struct dim3){(us) + 1, 2, 3}, (struct dim3){4, 5, 6}, NULL, 7, stream))
#define LAUNCH(kernel) LAUNCH_ON(NULL, kernel, 0)

struct scenario {
    const char *name;
    void (*run)(long number);
};

#define SCENARIOS(...)                                                                 \
    int main(int count, char **arguments)                                              \
    {                                                                                  \
        const struct scenario scenarios[] = {__VA_ARGS__};                             \
        for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) \
            if (!strcmp(scenarios[i].name, arguments[1])) {                            \
                scenarios[i].run(count > 2 ? strtol(arguments[2], NULL, 10) : 0);      \
                return 0;                                                              \
            }                                                                          \
        return 64;                                                                     \
    }

#define SCENARIO(function)  \
    {                       \
#function, function \
    }

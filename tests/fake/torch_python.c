/* PyTorch's binding to Python, which imports the engine. */
#include "fake.h"

long fake_backward(void)
{
    static struct kernel gradient = {"gradient", NULL};

    return fake_engine_execute(&gradient, 1, 2, 4, 8, 16, 32, 64);
}

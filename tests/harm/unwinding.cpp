// A Python extension's worth of C++: it leaves CUDA calls by exception, by pthread_exit and by cancellation.
extern "C" {
#include "fake.h"
}

#include <pthread.h>
#include <stdexcept>

namespace
{

int destroyed;

struct guard {
    ~guard()
    {
        destroyed++;
    }
};

void *call_back(void *callback)
{
    const guard held;

    cudaDeviceSynchronize();
    cudaLaunchHostFunc(nullptr, reinterpret_cast<void (*)(void *)>(callback), nullptr);
    return nullptr;
}

void throw_error(void *)
{
    throw std::runtime_error("from a callback");
}

void cancel_self(void *)
{
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

void run_thread(void (*callback)(void *))
{
    pthread_t thread;

    if (!pthread_create(&thread, nullptr, call_back, reinterpret_cast<void *>(callback)))
        pthread_join(thread, nullptr);
}

} // namespace

// Returns how many destructors ran: three a round.
extern "C" int unwind(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        try {
            call_back(reinterpret_cast<void *>(throw_error));
        } catch (const std::runtime_error &) {
            cudaFree(nullptr);
        }
        run_thread(pthread_exit);
        run_thread(cancel_self);
    }
    return destroyed;
}

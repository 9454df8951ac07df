/* A program whose library, bookends.c, calls CUDA before main and after it. */
extern const int bookends_status;

int main(void)
{
    return bookends_status;
}

/* Makes real descriptors with cuDNN 7, 8 or 9, and gives them to the work calls of work_calls.c. */
#include "check.h"

#include <cudnn.h>
#include <string.h>

static cudnnTensorDescriptor_t tensor(cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c, int side)
{
    cudnnTensorDescriptor_t made;

    CHECK(cudnnCreateTensorDescriptor(&made));
    CHECK(cudnnSetTensor4dDescriptor(made, format, type, n, c, side, side));
    return made;
}

static cudnnTensorDescriptor_t plain_tensor(int n, int c, int side)
{
    return tensor(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, n, c, side);
}

static cudnnFilterDescriptor_t filter(int k, int c, int side)
{
    cudnnFilterDescriptor_t made;

    CHECK(cudnnCreateFilterDescriptor(&made));
    CHECK(cudnnSetFilter4dDescriptor(made, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, k, c, side, side));
    return made;
}

static cudnnConvolutionDescriptor_t convolution(int pad, int stride, int dilation)
{
    cudnnConvolutionDescriptor_t made;

    CHECK(cudnnCreateConvolutionDescriptor(&made));
    CHECK(cudnnSetConvolution2dDescriptor(made, pad, pad, stride, stride, dilation, dilation, CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    return made;
}

static void forward(cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t conv)
{
    cudnnConvolutionForward(NULL, NULL, x, NULL, w, NULL, conv, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, NULL, 0, NULL, x,
                            NULL);
}

static void convolutions(void)
{
    cudnnTensorDescriptor_t x = tensor(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 8, 9), y = plain_tensor(2, 4, 9);
    cudnnFilterDescriptor_t w = filter(4, 2, 3);
    cudnnConvolutionDescriptor_t conv = convolution(2, 1, 2);

    CHECK(cudnnSetConvolutionGroupCount(conv, 4));
    CHECK(cudnnSetConvolutionMathType(conv, CUDNN_TENSOR_OP_MATH));
    forward(x, w, conv);
    conv = convolution(1, 1, 1);
    cudnnConvolutionBackwardData(NULL, NULL, w, NULL, y, NULL, conv, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, NULL, 0, NULL,
                                 plain_tensor(2, 2, 9), NULL);
    cudnnConvolutionBackwardFilter(NULL, NULL, plain_tensor(2, 2, 9), NULL, y, NULL, conv,
                                   CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, NULL, 0, NULL, w, NULL);
    cudnnFindConvolutionForwardAlgorithm(NULL, plain_tensor(2, 2, 9), w, conv, y, 1, NULL, NULL);
}

/* Three addresses with one content, and then one address with another. */
static void identities(void)
{
    cudnnTensorDescriptor_t x = NULL;

    for (int i = 0; i < 3; i++) {
        x = plain_tensor(10, 128, 28);
        forward(x, filter(256, 128, 1), convolution(0, 2, 1));
    }
    CHECK(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 11, 128, 28, 28));
    forward(x, filter(256, 128, 1), convolution(0, 2, 1));
}

static void layers(void)
{
    cudnnTensorDescriptor_t x = plain_tensor(2, 3, 8);
    cudnnPoolingDescriptor_t pool;
    cudnnActivationDescriptor_t activation;

    CHECK(cudnnCreatePoolingDescriptor(&pool));
    CHECK(cudnnSetPooling2dDescriptor(pool, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 3, 3, 1, 1, 2, 2));
    cudnnPoolingForward(NULL, pool, NULL, x, NULL, NULL, x, NULL);
    CHECK(cudnnCreateActivationDescriptor(&activation));
    CHECK(cudnnSetActivationDescriptor(activation, CUDNN_ACTIVATION_TANH, CUDNN_PROPAGATE_NAN, 0));
    cudnnActivationForward(NULL, activation, NULL, x, NULL, NULL, x, NULL);
    cudnnSoftmaxForward(NULL, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, NULL, x, NULL, NULL, x, NULL);
    cudnnBatchNormalizationForwardInference(NULL, CUDNN_BATCHNORM_SPATIAL, NULL, NULL, x, NULL, x, NULL, x, NULL, NULL,
                                            NULL, NULL, 1e-5);
}

#if CUDNN_MAJOR >= 8
static void rnn(void)
{
    cudnnRNNDescriptor_t lstm;
    cudnnRNNDataDescriptor_t x;
    cudnnDropoutDescriptor_t dropout;
    const int lengths[] = {7, 7, 5};

    CHECK(cudnnCreateDropoutDescriptor(&dropout));
    CHECK(cudnnCreateRNNDescriptor(&lstm));
    CHECK(cudnnSetRNNDescriptor_v8(lstm, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS,
                                   CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                                   CUDNN_DEFAULT_MATH, 16, 32, 32, 2, dropout, 0));
    CHECK(cudnnCreateRNNDataDescriptor(&x));
    CHECK(cudnnSetRNNDataDescriptor(x, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, 7, 3, 16, lengths,
                                    NULL));
    cudnnRNNForward(NULL, lstm, CUDNN_FWD_MODE_TRAINING, NULL, x, NULL, x, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0,
                    NULL, 0, NULL, 0, NULL);
}

#define SET(descriptor, attribute, type, count, values) \
    CHECK(cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##attribute, CUDNN_TYPE_##type, count, values))

static cudnnBackendDescriptor_t create(cudnnBackendDescriptorType_t kind)
{
    cudnnBackendDescriptor_t made;

    CHECK(cudnnBackendCreateDescriptor(kind, &made));
    return made;
}

static cudnnBackendDescriptor_t backend_tensor(int64_t id, int64_t n, int64_t c, int64_t side)
{
    cudnnBackendDescriptor_t made = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    const int64_t sizes[] = {n, c, side, side}, strides[] = {c * side * side, 1, c * side, c};

    SET(made, TENSOR_DATA_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_HALF});
    SET(made, TENSOR_DIMENSIONS, INT64, 4, sizes);
    SET(made, TENSOR_STRIDES, INT64, 4, strides);
    SET(made, TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(made, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){16});
    CHECK(cudnnBackendFinalize(made));
    return made;
}

static void backend(void)
{
    cudnnBackendDescriptor_t x = backend_tensor(1, 2, 8, 16), w = backend_tensor(2, 4, 8, 3);
    cudnnBackendDescriptor_t y = backend_tensor(3, 2, 4, 8), z = backend_tensor(4, 2, 4, 8);
    cudnnBackendDescriptor_t conv = create(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    cudnnBackendDescriptor_t relu = create(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    cudnnBackendDescriptor_t graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    cudnnBackendDescriptor_t operations[] = {create(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR),
                                             create(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)};
    const int64_t ones[] = {1, 1}, twos[] = {2, 2};

    SET(conv, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(conv, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1, &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(conv, CONVOLUTION_SPATIAL_DIMS, INT64, 1, twos);
    SET(conv, CONVOLUTION_PRE_PADDINGS, INT64, 2, ones);
    SET(conv, CONVOLUTION_POST_PADDINGS, INT64, 2, ones);
    SET(conv, CONVOLUTION_DILATIONS, INT64, 2, ones);
    SET(conv, CONVOLUTION_FILTER_STRIDES, INT64, 2, twos);
    CHECK(cudnnBackendFinalize(conv));
    SET(operations[0], OPERATION_CONVOLUTION_FORWARD_X, BACKEND_DESCRIPTOR, 1, &x);
    SET(operations[0], OPERATION_CONVOLUTION_FORWARD_W, BACKEND_DESCRIPTOR, 1, &w);
    SET(operations[0], OPERATION_CONVOLUTION_FORWARD_Y, BACKEND_DESCRIPTOR, 1, &y);
    SET(operations[0], OPERATION_CONVOLUTION_FORWARD_CONV_DESC, BACKEND_DESCRIPTOR, 1, &conv);
    CHECK(cudnnBackendFinalize(operations[0]));

    SET(relu, POINTWISE_MODE, POINTWISE_MODE, 1, &(cudnnPointwiseMode_t){CUDNN_POINTWISE_RELU_FWD});
    SET(relu, POINTWISE_MATH_PREC, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    CHECK(cudnnBackendFinalize(relu));
    SET(operations[1], OPERATION_POINTWISE_PW_DESCRIPTOR, BACKEND_DESCRIPTOR, 1, &relu);
    SET(operations[1], OPERATION_POINTWISE_XDESC, BACKEND_DESCRIPTOR, 1, &y);
    SET(operations[1], OPERATION_POINTWISE_YDESC, BACKEND_DESCRIPTOR, 1, &z);
    CHECK(cudnnBackendFinalize(operations[1]));

    SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 2, operations);
    CHECK(cudnnBackendFinalize(graph));
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"convolutions", convolutions},
        {"identities", identities},
        {"layers", layers},
#if CUDNN_MAJOR >= 8
        {"rnn", rnn},
        {"backend", backend},
#endif
    };

    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            cases[i].run();
#if CUDNN_MAJOR >= 9
    char last_error[256] = "";
    cudnnGetLastErrorString(last_error, sizeof last_error);
    printf("%s", last_error);
#endif
    return 0;
}

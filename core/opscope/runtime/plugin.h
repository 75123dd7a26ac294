/* The interface between Opscope and a backend, in C. C++ authors can use <opscope/runtime/plugin_helper.h>.
 *
 * A backend is a shared library that exports opscope_backend(). The host offers it a graph; it claims the nodes it
 * can run; the host cuts those into units (consecutive runs in execution order), has each compiled once, and runs
 * each any number of times. Unclaimed nodes run on the reference.
 *
 * Every struct starts with its own size and only ever grows at the end. Whoever owns a struct's memory sets
 * struct_size, and the other side touches nothing beyond it. No exception crosses this interface. The library is never
 * unloaded, and must not be built with -ffast-math, which changes the whole process's arithmetic.
 * Host functions are called from the thread that the host called the backend on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPSCOPE_ABI_VERSION 1
#define OPSCOPE_NO_VALUE UINT32_C(0xFFFFFFFF) /* An omitted operand or an unwanted result. */
#define OPSCOPE_WHOLE_UNIT SIZE_MAX

enum { OPSCOPE_OK = 0, OPSCOPE_FAILED = 1 };

/* Element types have ONNX's numbers; these are the common ones. Types narrower than a byte take a byte each. */
enum {
    OPSCOPE_FLOAT32 = 1,
    OPSCOPE_UINT8 = 2,
    OPSCOPE_INT8 = 3,
    OPSCOPE_INT32 = 6,
    OPSCOPE_INT64 = 7,
    OPSCOPE_BOOL = 9,
    OPSCOPE_FLOAT16 = 10,
    OPSCOPE_FLOAT64 = 11,
    OPSCOPE_BFLOAT16 = 16
};

enum {
    OPSCOPE_ATTRIBUTE_OTHER = 0, /* A subgraph or a structure: see the unit's ONNX bytes. */
    OPSCOPE_ATTRIBUTE_INT = 1,
    OPSCOPE_ATTRIBUTE_FLOAT = 2,
    OPSCOPE_ATTRIBUTE_STRING = 3,
    OPSCOPE_ATTRIBUTE_INTS = 4,
    OPSCOPE_ATTRIBUTE_FLOATS = 5,
    OPSCOPE_ATTRIBUTE_STRINGS = 6,
    OPSCOPE_ATTRIBUTE_TENSOR = 7
};

enum {
    OPSCOPE_VALUE_CONSTANT = 1, /* The same on every run; constant() gives its elements. */
    OPSCOPE_VALUE_INPUT = 2,    /* Comes from outside the unit on each run, through input(). */
    OPSCOPE_VALUE_OUTPUT = 4,   /* Is read outside the unit: each run must hand it over, through output(). */
    OPSCOPE_VALUE_OBSERVED = 8  /* The user wants to see it: do not fuse it away, and offer it when wants() says so. */
};

enum { OPSCOPE_MEMORY_VALUE = 0, OPSCOPE_MEMORY_WEIGHT = 1, OPSCOPE_MEMORY_REORDER = 2, OPSCOPE_MEMORY_SCRATCH = 3 };

/* Nodes with the values that they read and write. It, and all that it hands out, lasts until claim() returns or
 * until the program compiled from it is released. */
typedef struct OpscopeUnit OpscopeUnit;

/* One run of one unit. */
typedef struct OpscopeRun OpscopeRun;

/* Dense and row-major. */
typedef struct OpscopeTensor {
    size_t struct_size;
    int32_t element_type;
    int32_t rank;
    const int64_t* dims;
    const void* data;
} OpscopeTensor;

typedef struct OpscopeNode {
    size_t struct_size;
    uint32_t id; /* In the whole graph. */
    int32_t version;
    const char* name;
    const char* domain; /* Empty for ONNX's. */
    const char* op;
    size_t input_count;
    const uint32_t* inputs;
    size_t output_count;
    const uint32_t* outputs;
    size_t attribute_count; /* With the op's defaults filled in. */
} OpscopeNode;

/* A single int, float or string is a list of one. */
typedef struct OpscopeAttribute {
    size_t struct_size;
    const char* name;
    int32_t kind;
    size_t count;
    const int64_t* ints;
    const double* floats;
    const char* const* strings;
    const OpscopeTensor* tensor;
} OpscopeAttribute;

typedef struct OpscopeValue {
    size_t struct_size;
    const char* name;
    int32_t element_type; /* 0 if it is unknown or no tensor. */
    int32_t rank;         /* -1 if unknown. */
    const int64_t* dims;  /* -1 for a size that depends on data. */
    uint32_t flags;
} OpscopeValue;

typedef struct OpscopeOption {
    const char* key;
    const char* value;
} OpscopeOption;

/* Functions that return int give OPSCOPE_OK or OPSCOPE_FAILED. After a failure the host knows why: return
 * OPSCOPE_FAILED in turn. */
typedef struct OpscopeHost {
    size_t struct_size;

    /* Says why the backend's current call is about to return OPSCOPE_FAILED. */
    void (*set_error)(const char* message);

    /* Nodes are numbered from 0, in execution order. Values keep their ids in the whole graph. */
    size_t (*node_count)(OpscopeUnit* unit);
    int (*node)(OpscopeUnit* unit, size_t index, OpscopeNode* out);
    int (*attribute)(OpscopeUnit* unit, size_t node_index, size_t index, OpscopeAttribute* out);
    int (*value)(OpscopeUnit* unit, uint32_t value, OpscopeValue* out);

    /* A constant's elements, which last until release_constant() or the unit's end. */
    int (*constant)(OpscopeUnit* unit, uint32_t value, OpscopeTensor* out);
    void (*release_constant)(OpscopeUnit* unit, uint32_t value);

    /* The unit as a serialised ONNX model whose outputs are its OUTPUT and OBSERVED values.
     * Value 12 is named "v12" there, and node 7 "n7". */
    int (*onnx_bytes)(OpscopeUnit* unit, const void** data, size_t* size);

    /* Reports memory taken (positive) or given back (negative). `value` may be OPSCOPE_NO_VALUE. */
    void (*allocation)(OpscopeUnit* unit, int32_t kind, uint32_t value, int64_t bytes);

    /* An INPUT value, which lasts until the run ends and must not be written to. */
    int (*input)(OpscopeRun* run, uint32_t value, OpscopeTensor* out);

    /* Whether the host wants this value now. Ask for each value that is materialised, as soon as it is. */
    int (*wants)(OpscopeRun* run, uint32_t value);

    /* Memory, aligned to 64 bytes, for an OUTPUT or wanted value of this type and shape (`data` is not read); null on
     * failure. Fill it, then call publish(). An OUTPUT's memory may be read until the run ends. */
    void* (*output)(OpscopeRun* run, uint32_t value, const OpscopeTensor* layout);
    int (*publish)(OpscopeRun* run, uint32_t value);

    /* Bracket each kernel call, with the ids of the nodes that it computes. The host times it, and names these
     * nodes if the process dies in between. step() ends a named part of it, which began at the previous step. */
    void (*begin_kernel)(OpscopeRun* run, const char* name, const uint32_t* nodes, size_t node_count);
    void (*step)(OpscopeRun* run, const char* name);
    void (*end_kernel)(OpscopeRun* run);

    /* Instead, for a runtime that times its own kernels. The start counts from that of this run. */
    void (*report_kernel)(OpscopeRun* run, const char* name, const uint32_t* nodes, size_t node_count, int64_t start_ns,
                          int64_t duration_ns);

    /* For a runtime whose profiler reports only at the end: whether this is the unit's last run, and report_kernel()
     * for any of its runs so far, counted from 0. */
    int (*is_last_run)(OpscopeRun* run);
    void (*report_kernel_of)(OpscopeRun* run, size_t run_index, const char* name, const uint32_t* nodes,
                             size_t node_count, int64_t start_ns, int64_t duration_ns);

    /* Stops the run's clock (1) for work that is not the model's, and starts it again (0). */
    void (*set_paused)(OpscopeRun* run, int paused);

    /* Like onnx_bytes(), at any size, and the model lasts only for the call of `use`. Past 2 GiB it is a file: `path`
     * is then set, and `data` null. Given a node's index in place of OPSCOPE_WHOLE_UNIT, the model is that node alone,
     * with its large constants as inputs, to try whether it loads; failing to write that does not fail the run. */
    int (*with_onnx)(OpscopeUnit* unit, size_t node_index,
                     void (*use)(void* context, const void* data, size_t size, const char* path), void* context);
} OpscopeHost;

typedef struct OpscopeBackend {
    size_t struct_size;
    uint32_t abi_version;
    const char* name;
    const char* version; /* Of the library that does the work. */

    /* The option "threads" is always given. Fail on an option that is not understood. `host` lasts for ever. */
    int (*create)(const OpscopeHost* host, const OpscopeOption* options, size_t option_count, void** backend);
    void (*destroy)(void* backend);

    /* Sets claimed[i] to 1 for each node of `graph` that the backend can run, whatever its neighbours. */
    int (*claim)(void* backend, OpscopeUnit* graph, uint8_t* claimed);

    int (*compile)(void* backend, OpscopeUnit* unit, void** program);
    int (*run)(void* program, OpscopeRun* run);
    void (*release)(void* program);
} OpscopeBackend;

/* The one function that a plugin exports. */
__attribute__((visibility("default"))) const OpscopeBackend* opscope_backend(void);

#ifdef __cplusplus
}
#endif

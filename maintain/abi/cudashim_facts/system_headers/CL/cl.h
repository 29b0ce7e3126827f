// The handles of OpenCL that NVTX's functions take.
typedef void *cl_device_id, *cl_context, *cl_command_queue, *cl_mem, *cl_sampler, *cl_program,
    *cl_event;

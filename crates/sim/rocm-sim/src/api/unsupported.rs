//! Functions that HIP binds at start, and that have no counterpart in a software GPU.
//!
//! They read none of their arguments, which the C calling convention allows us to leave out.

use crate::status::Status;

/// Settings that change only how fast hardware runs, or what is always on here.
macro_rules! accepted {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            Status::SUCCESS
        }
    )*};
}

accepted! {
    hsa_amd_agent_set_async_scratch_limit
    hsa_amd_coherency_set_type
    hsa_amd_enable_logging
    hsa_amd_profiling_async_copy_enable
    hsa_amd_profiling_set_profiler_enabled
    hsa_amd_queue_cu_set_mask
    hsa_amd_queue_set_priority
    hsa_memory_deregister
    hsa_memory_register
    // Faults go to the queue's callback instead.
    hsa_amd_register_system_event_handler
}

macro_rules! refused {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            crate::report(concat!(stringify!($name), " is not supported"));
            Status::NOT_SUPPORTED
        }
    )*};
}

refused! {
    hsa_amd_ais_file_read
    hsa_amd_ais_file_write
    hsa_amd_image_create
    hsa_ext_image_create
    hsa_ext_image_create_with_layout
    hsa_ext_image_data_get_info
    hsa_ext_image_destroy
    hsa_ext_image_export
    hsa_ext_image_import
    hsa_ext_sampler_create
    hsa_ext_sampler_create_v2
    hsa_ext_sampler_destroy
}

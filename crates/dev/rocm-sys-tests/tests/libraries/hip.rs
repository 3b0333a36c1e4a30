//! HIP, hipRTC and ROCTX.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

use hip_sys::*;
use hiprtc_sys::{
    hiprtcCompileProgram, hiprtcCreateProgram, hiprtcDestroyProgram, hiprtcGetCode,
    hiprtcGetCodeSize,
};
use rand::RngExt;

use crate::{OnDevice, rng, text};

fn properties() -> hipDeviceProp_t {
    let mut properties = hipDeviceProp_t::default();
    check!(hipGetDeviceProperties(&mut properties, 0));
    properties
}

#[test]
fn the_version_on_disk_is_the_one_that_hip_reports() {
    let mut code = 0;
    check!(hipRuntimeGetVersion(&mut code));
    let reported = HipVersion::new(code as u32 / 10_000_000, code as u32 / 100_000 % 100);
    let library = library().unwrap();
    assert_eq!(library.hip_version(), reported);
    let include = library.install().include_dir().unwrap();
    assert!(include.join("hip/hip_runtime.h").is_file());
}

#[test]
fn an_enum_prints_the_name_that_hip_gives_it() {
    for code in [0, 1, 2, 3, 100, 209, 700, 900].map(hipError_t) {
        let name = text(unsafe { hipGetErrorName(code) }.unwrap());
        assert_eq!(format!("{code:?}"), name);
    }
    assert_eq!(format!("{:?}", hipError_t(54_321)), "hipError_t(54321)");
}

#[test]
fn properties_agree_with_attributes_from_the_first_field_to_the_last() {
    use hipDeviceAttribute_t as Attribute;
    let properties = properties();
    for (field, attribute) in [
        (properties.warpSize, Attribute::hipDeviceAttributeWarpSize),
        (
            properties.maxGridSize[2],
            Attribute::hipDeviceAttributeMaxGridDimZ,
        ),
        (
            properties.multiProcessorCount,
            Attribute::hipDeviceAttributeMultiprocessorCount,
        ),
        (
            properties.asicRevision,
            Attribute::hipDeviceAttributeAsicRevision,
        ),
    ] {
        let mut value = -1;
        check!(hipDeviceGetAttribute(&mut value, attribute, 0));
        assert_eq!(field, value, "{attribute:?}");
    }
    assert!(text(properties.gcnArchName.as_ptr()).starts_with("gfx"));

    let mut arch = properties.arch;
    assert_eq!(
        (
            arch.hasDoubles(),
            arch.has3dGrid(),
            arch.hasDynamicParallelism()
        ),
        (1, 1, 0)
    );
    arch.set_has3dGrid(0);
    arch.set_hasDynamicParallelism(1);
    assert_eq!(
        (
            arch.hasDoubles(),
            arch.has3dGrid(),
            arch.hasDynamicParallelism()
        ),
        (1, 0, 1)
    );
}

#[test]
fn structs_pass_and_return_by_value() {
    let kind = hipChannelFormatKind::hipChannelFormatKindFloat;
    let format = unsafe { hipCreateChannelDesc(8, 16, 32, 0, kind) }.unwrap();
    assert_eq!(
        (format.x, format.y, format.z, format.w, format.f),
        (8, 16, 32, 0, kind)
    );

    let (pitch, width, height, depth) = (16, 5, 3, 2);
    let before: [u8; 128] = rng().random();
    let buffer = OnDevice::new(&before);
    let pitched = hipPitchedPtr {
        ptr: buffer.pointer.cast(),
        pitch,
        xsize: width,
        ysize: height,
    };
    let extent = hipExtent {
        width,
        height,
        depth,
    };
    check!(hipMemset3D(pitched, 0xab, extent));
    let mut expected = before;
    for row in expected.chunks_mut(pitch).take(height * depth) {
        row[..width].fill(0xab);
    }
    assert_eq!(buffer.download(), expected);
}

#[test]
fn a_callback_gets_its_argument() {
    unsafe extern "C" fn count(calls: *mut c_void) {
        unsafe { &*calls.cast::<AtomicU32>() }.fetch_add(1, Ordering::Relaxed);
    }
    let (calls, mut stream) = (AtomicU32::new(0), null_mut());
    check!(hipStreamCreateWithFlags(&mut stream, hipStreamNonBlocking));
    check!(hipLaunchHostFunc(
        stream,
        Some(count),
        calls.as_ptr().cast()
    ));
    check!(hipStreamSynchronize(stream));
    check!(hipStreamDestroy(stream));
    assert_eq!(calls.into_inner(), 1);
}

#[test]
fn one_form_of_a_changed_function_fits_and_the_other_is_refused() {
    let buffer = OnDevice::new(&[0u32; 8]);
    let (dst, value, width) = (buffer.pointer.cast(), rng().random(), 5);
    let (mut graph, mut node, mut context) = (null_mut(), null_mut(), null_mut());
    check!(hipGraphCreate(&mut graph, 0));
    check!(hipDevicePrimaryCtxRetain(&mut context, 0));
    let old = HIP_MEMSET_NODE_PARAMS {
        dst,
        value,
        width,
        height: 1,
        elementSize: 4,
        pitch: 0,
    };
    let new = hipMemsetParams {
        dst,
        value,
        width,
        height: 1,
        elementSize: 4,
        pitch: 0,
    };
    let old = unsafe { hipDrvGraphAddMemsetNode_v6_4(&mut node, graph, null(), 0, &old, context) };
    let new = unsafe { hipDrvGraphAddMemsetNode_v7_2(&mut node, graph, null(), 0, &new, context) };
    let (fits, refused) = match library().unwrap().hip_version().major() {
        6 => (old, new),
        _ => (new, old),
    };
    assert_eq!(fits, Ok(hipError_t::hipSuccess));
    assert_eq!(refused.unwrap_err().kind(), LoadErrorKind::MissingSymbol);

    let mut read = hipMemsetParams::default();
    check!(hipGraphMemsetNodeGetParams(node, &mut read));
    assert_eq!((read.dst, read.value, read.width), (dst, value, width));
    check!(hipGraphDestroy(graph));
}

#[test]
fn a_compiled_kernel_runs() {
    let source =
        cr#"extern "C" __global__ void add(unsigned* x, unsigned y) { x[threadIdx.x] += y; }"#;
    let target = text(properties().gcnArchName.as_ptr());
    let option = CString::new(format!("--offload-arch={target}")).unwrap();
    let (mut program, mut size) = (null_mut(), 0);
    check!(hiprtcCreateProgram(
        &mut program,
        source.as_ptr(),
        null(),
        0,
        null(),
        null()
    ));
    check!(hiprtcCompileProgram(program, 1, &option.as_ptr()));
    check!(hiprtcGetCodeSize(program, &mut size));
    let mut code = vec![0; size];
    check!(hiprtcGetCode(program, code.as_mut_ptr()));
    check!(hiprtcDestroyProgram(&mut program));

    let (mut module, mut add) = (null_mut(), null_mut());
    check!(hipModuleLoadData(&mut module, code.as_ptr().cast()));
    check!(hipModuleGetFunction(&mut add, module, c"add".as_ptr()));
    let (xs, y): ([u32; 20], u32) = rng().random();
    let x = OnDevice::new(&xs);
    let mut arguments = [x.pointer as u64, u64::from(y)];
    let mut size = size_of_val(&arguments);
    let mut extra = [
        HIP_LAUNCH_PARAM_BUFFER_POINTER,
        (&raw mut arguments).cast(),
        HIP_LAUNCH_PARAM_BUFFER_SIZE,
        (&raw mut size).cast(),
        HIP_LAUNCH_PARAM_END,
    ];
    let extra = extra.as_mut_ptr();
    check!(hipModuleLaunchKernel(
        add,
        1,
        1,
        1,
        20,
        1,
        1,
        0,
        null_mut(),
        null_mut(),
        extra
    ));
    assert_eq!(x.download(), xs.map(|x| x.wrapping_add(y)));
    check!(hipModuleUnload(module));
}

#[test]
fn roctx_ranges_nest() {
    use roctx_sys::{roctxRangePop, roctxRangePush};
    let depths = unsafe {
        [
            roctxRangePush(c"outer".as_ptr()),
            roctxRangePush(c"inner".as_ptr()),
            roctxRangePop(),
            roctxRangePop(),
        ]
    };
    assert_eq!(depths, [0, 1, 1, 0].map(Ok));
}

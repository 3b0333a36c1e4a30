use super::*;

const BLAS: [&str; 2] = ["HIPBLAS_", "CUBLAS_"];
const LT: [&str; 2] = ["HIPBLASLT_", "CUBLASLT_"];

#[test]
fn statuses_and_types() {
    let absent = "statushandleisnullptr statusinvalidenum statusunknown";
    STATUSES.audit(hipblasStatus_t, BLAS, &[], absent);
    let absent = "c16f c8i c8u c32i r32u c32u c16bf r4i c4i r4u c4u r16i c16i r16u c16u r64i c64i
        r64u c64u r8fe4m3fnuz r8fe5m2fnuz";
    DATA_TYPES.audit(hipDataType, ["HIP_", "CUDA_"], &[], absent);
    let absent = "compute32ffast8ffnuz compute32ffast8bffnuz compute32ffast8f8bffnuz
        compute32ffast8bf8ffnuz";
    COMPUTE_TYPES.audit(hipblasComputeType_t, BLAS, &[], absent);
}

#[test]
fn attributes() {
    MATMUL_ATTRIBUTES.audit(
        hipblasLtMatmulDescAttributes_t,
        ["HIPBLASLT_MATMUL_DESC_", "CUBLASLT_MATMUL_DESC_"],
        &[],
        "computeinputtypeaext computeinputtypebext epilogueactarg0ext epilogueactarg1ext max",
    );
    LAYOUT_ATTRIBUTES.audit(hipblasLtMatrixLayoutAttribute_t, LT, &[], "");
    PREFERENCE_ATTRIBUTES.audit(
        hipblasLtMatmulPreferenceAttributes_t,
        LT,
        &[],
        "matmulprefmax",
    );
}

#[test]
fn values_of_attributes() {
    OPERATIONS.audit(hipblasOperation_t, BLAS, &[], "");
    EPILOGUES.audit(
        hipblasLtEpilogue_t,
        LT,
        &[],
        "epiloguereluaux epiloguereluauxbias",
    );
    POINTER_MODES.audit(hipblasLtPointerMode_t, LT, &[], "");
    SCALE_MODES.audit(
        hipblasLtMatmulMatrixScale_t,
        [
            "HIPBLASLT_MATMUL_MATRIX_SCALE_",
            "CUBLASLT_MATMUL_MATRIX_SCALE_",
        ],
        &[],
        "vec16ue4m3 vec32ue8m0 vec12832f blk128x12832f end",
    );
    let absent = "ordercol164r16 ordercol164r8 ordercol164r4 ordercol164r2";
    ORDERS.audit(hipblasLtOrder_t, LT, &[], absent);
}

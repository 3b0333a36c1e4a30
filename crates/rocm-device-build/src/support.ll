; What rocm-device needs and Rust cannot say. The linker reads only bitcode, so support.bc is made of
; this file, by `ci/rust-kernels --assemble`.
target triple = "amdgcn-amd-amdhsa"

; All of a launch's shared memory. Its size is the launch's to give.
@rocm.shared = external addrspace(3) global [0 x i8], align 16

define ptr @rocm_shared_memory() alwaysinline nounwind {
  ret ptr addrspacecast (ptr addrspace(3) @rocm.shared to ptr)
}

; Rust's own fences are for the whole system, and write the device's cache back.
define void @rocm_barrier() alwaysinline convergent nounwind {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; The hidden arguments begin with three 32-bit counts of blocks, and three 16-bit sizes of a block.
define i32 @rocm_block_count(i32 %axis) alwaysinline nounwind {
  %hidden = call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %place = getelementptr inbounds i32, ptr addrspace(4) %hidden, i32 %axis
  %count = load i32, ptr addrspace(4) %place, align 4, !invariant.load !0, !noundef !0
  ret i32 %count
}

define i32 @rocm_block_size(i32 %axis) alwaysinline nounwind {
  %hidden = call align 8 dereferenceable(256) ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %sizes = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 12
  %place = getelementptr inbounds i16, ptr addrspace(4) %sizes, i32 %axis
  %short = load i16, ptr addrspace(4) %place, align 2, !invariant.load !0, !noundef !0, !range !1
  %size = zext i16 %short to i32
  ret i32 %size
}

define i32 @rocm_freeze(i32 %word) alwaysinline nounwind {
  %frozen = freeze i32 %word
  ret i32 %frozen
}

; LLVM does not know that these intrinsics call nothing. Inlined, they would make every kernel that can
; panic count as recursive.
define void @rocm_trap() noinline norecurse noreturn nounwind {
  call void @llvm.trap()
  unreachable
}

define void @rocm_end_wave() convergent noinline norecurse noreturn nounwind {
  call void @llvm.amdgcn.endpgm()
  unreachable
}

; With no promise about the memory, LLVM uses an instruction only where that is right for every kind.
define float @rocm_atomic_add_f32(ptr %place, float %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %place, float %value syncscope("agent") monotonic, align 4
  ret float %before
}

define double @rocm_atomic_add_f64(ptr %place, double %value) alwaysinline nounwind {
  %before = atomicrmw fadd ptr %place, double %value syncscope("agent") monotonic, align 8
  ret double %before
}

define float @rocm_widen_f16(i16 zeroext %bits) alwaysinline nounwind {
  %narrow = bitcast i16 %bits to half
  %wide = fpext half %narrow to float
  ret float %wide
}

define zeroext i16 @rocm_narrow_f16(float %wide) alwaysinline nounwind {
  %narrow = fptrunc float %wide to half
  %bits = bitcast half %narrow to i16
  ret i16 %bits
}

define float @rocm_exp_f32(float %x) alwaysinline nounwind {
  %y = call float @llvm.exp.f32(float %x)
  ret float %y
}

define float @rocm_exp2_f32(float %x) alwaysinline nounwind {
  %y = call float @llvm.exp2.f32(float %x)
  ret float %y
}

define float @rocm_log_f32(float %x) alwaysinline nounwind {
  %y = call float @llvm.log.f32(float %x)
  ret float %y
}

define float @rocm_log2_f32(float %x) alwaysinline nounwind {
  %y = call float @llvm.log2.f32(float %x)
  ret float %y
}

define float @rocm_log10_f32(float %x) alwaysinline nounwind {
  %y = call float @llvm.log10.f32(float %x)
  ret float %y
}

!0 = !{}
!1 = !{i16 1, i16 1025}

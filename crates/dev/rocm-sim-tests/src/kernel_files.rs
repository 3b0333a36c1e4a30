//! Where ROCm's libraries keep their machine code.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use hsaco::Hsaco;
use object::{Architecture, Object, ObjectKind, ObjectSection};
use rocm_sim_isa::Arch;
use ruzstd::decoding::StreamingDecoder;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";

fn library_folder() -> PathBuf {
    let library = hiprtc::sys::library().expect("ROCm is needed");
    library.install().library_dir().to_owned()
}

/// The installed shared libraries that may have kernels built in.
pub fn shared_libraries() -> Vec<PathBuf> {
    let hip = hiprtc::sys::library().expect("ROCm is needed");
    let all = rocm_loader::components::ALL.iter();
    all.filter_map(|library| hip.install().library_path(library))
        .collect()
}

/// The files in which rocBLAS and hipBLASLt keep their GEMM kernels for `arch`.
pub fn gemm_files(arch: Arch) -> Vec<PathBuf> {
    let folders = ["rocblas", "hipblaslt"].map(|name| library_folder().join(name));
    let is_wanted = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".co") || name.ends_with(".hsaco"))
            && (name.contains(arch.name()) || !name.contains("gfx"))
    };
    let files = folders.iter().flat_map(|folder| files_under(folder));
    files.filter(is_wanted).collect()
}

/// The files in a folder and its subfolders, sorted; for a file, itself.
pub fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return vec![path.to_owned()];
    };
    let entries = entries.flatten();
    let mut files: Vec<_> = entries
        .flat_map(|entry| files_under(&entry.path()))
        .collect();
    files.sort();
    files
}

/// Visits the code objects in a bundle or a shared library, or a bare one. Other files have none.
pub fn for_each_code_object(path: &Path, mut visit: impl FnMut(&Hsaco)) {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut visit = |bytes: &[u8]| {
        let hsaco = match Hsaco::from_binary(bytes.to_vec()) {
            Err(hsaco::Error::TooLarge { len, .. }) => Hsaco::from_binary(expand(bytes, len)),
            parsed => parsed,
        };
        visit(&hsaco.unwrap_or_else(|error| panic!("{}: {error}", path.display())));
    };
    let is_bundle =
        |bytes: &[u8]| bytes.starts_with(BUNDLE) || bytes.starts_with(COMPRESSED_BUNDLE);
    if is_bundle(&bytes) {
        return visit(&bytes);
    }
    let Ok(elf) = object::File::parse(bytes.as_slice()) else {
        return;
    };
    if let Some(section) = elf.section_by_name(".hip_fatbin") {
        // Each translation unit's bundle starts a page.
        let bundles = section.data().expect("the section lies in the file");
        let pages = (0..bundles.len()).step_by(4096);
        let starts = pages.filter(|&offset| is_bundle(&bundles[offset..]));
        let bounds: Vec<usize> = starts.chain([bundles.len()]).collect();
        for range in bounds.windows(2) {
            visit(&bundles[range[0]..range[1]]);
        }
    } else if elf.kind() == ObjectKind::Dynamic && elf.architecture() != Architecture::X86_64 {
        visit(&bytes);
    }
}

/// Decompresses a bundle that is too large for `hsaco` to trust, as RCCL's is.
fn expand(compressed: &[u8], len: u64) -> Vec<u8> {
    let header_len = match compressed[4] {
        2 => 24,
        3 => 32,
        version => panic!("a compressed bundle of version {version}"),
    };
    let mut expanded = Vec::with_capacity(len as usize);
    StreamingDecoder::new_with_max_window_size(&compressed[header_len..], 2 * len)
        .expect("clang compresses with zstd")
        .read_to_end(&mut expanded)
        .expect("the bundle is whole");
    expanded
}

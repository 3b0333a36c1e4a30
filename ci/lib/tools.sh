# Other people's programs, which are installed on first use and kept outside the checkout.
tools=${ROCM_SDK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rocm-sdk}/tools

# Usage: python_with NAME REQUIREMENT...    Prints the path of a Python that has these packages.
python_with() {
    local dir=$tools/$1
    if [[ ! -f $dir/done || $(<"$dir/done") != "${*:2}" ]]; then
        python3 -m venv --clear "$dir" >&2
        "$dir/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
            --only-binary=:all: "${@:2}" >&2
        echo "${*:2}" >"$dir/done"
    fi
    echo "$dir/bin/python"
}

# Usage: conda_prefix NAME ARGUMENT...    Prints a prefix that has these packages of conda-forge.
conda_prefix() {
    local dir=$tools/$1
    if [[ ! -f $dir/done || $(<"$dir/done") != "${*:2}" ]]; then
        command -v micromamba >/dev/null || fail "not run: it needs micromamba, to install ${*: -1}"
        rm -rf "$dir"
        micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge \
            "${@:2}" >&2
        echo "${*:2}" >"$dir/done"
    fi
    echo "$dir"
}

# Prints the folder with the source of the standard library: the toolchain's own, or else conda-forge's.
rust_library() {
    local prefix library=lib/rustlib/src/rust/library
    prefix=$(rustc --print sysroot)
    [[ -d $prefix/$library ]] || prefix=$(conda_prefix rust-src --no-deps "rust-src=$(rustc --version | cut -d' ' -f2)")
    echo "$prefix/$library"
}

# Lets the toolchain in use compile kernels in Rust.
allow_rust_kernels() {
    RUST_SRC_PATH=$(rust_library)
    export RUST_SRC_PATH ROCM_RS_ALLOW_STABLE=1
}

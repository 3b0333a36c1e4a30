# A user's crate outside the checkout, on a machine that has no ROCm.
unset ROCM_PATH HIP_PATH
make_scratch
checkout=$PWD
# With our lock file and target folder, it finds most other dependencies built.
CARGO_TARGET_DIR=$(workspace .target_directory)
export CARGO_TARGET_DIR
program=$CARGO_TARGET_DIR/debug/downstream

# Usage: new_crate LINE...    Makes the crate, with these lines under [dependencies], and enters it.
new_crate() {
    cd "$(mktemp --directory --tmpdir="$scratch")"
    cp --recursive "$checkout/ci/programs/downstream" src
    cp "$checkout/Cargo.lock" .
    printf '%s\n' '[package]' 'name = "downstream"' 'edition = "2024"' '[profile.dev]' 'debug = false' \
        '[dependencies]' "$@" >Cargo.toml
}

# Prints the commands with which the manual tests a crate on the simulator.
recipe() {
    sed -n '/^## Testing your own crate/,/^```$/p' "$checkout/docs/simulator.md" | sed '1,/^```sh/d;$d'
}

computes() {
    local output
    output=$(cd "$checkout" && cargo xtask sim --only rocblas -- "$program")
    echo "$output"
    expect "$output" '^saxpy: \[7.0, 11.0\]$' '^gemm: \[7.0, 10.0, 15.0, 22.0\]$'
}

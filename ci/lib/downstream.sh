# A user's crate outside the checkout, on a machine that has no ROCm.
unset ROCM_PATH HIP_PATH
make_scratch
checkout=$PWD
# With our lock file and target folder, it finds most other dependencies built.
CARGO_TARGET_DIR=$(workspace .target_directory)
export CARGO_TARGET_DIR
program=$CARGO_TARGET_DIR/debug/downstream

# Sets `snapshot` to a git repository of the files as they are now, committed or not.
snapshot() {
    snapshot=$scratch/rocm
    git init --quiet "$snapshot"
    git --git-dir="$snapshot/.git" --work-tree="$checkout" add --all
    git -C "$snapshot" -c user.name=ci -c user.email= commit --quiet --message=snapshot
}

# Usage: new_crate LINE...    Makes the crate, with these lines under [dependencies], and enters it.
new_crate() {
    cd "$(mktemp --directory --tmpdir="$scratch")"
    cp --recursive "$checkout/ci/programs/downstream" src
    cp "$checkout/Cargo.lock" .
    printf '%s\n' '[package]' 'name = "downstream"' 'edition = "2024"' '[profile.dev]' 'debug = false' \
        '[dependencies]' "$@" >Cargo.toml
}

# Prints the commands with which the manual tests a crate on the simulator from a checkout.
recipe() {
    sed -n '/^### With plain `cargo test`/,/^```$/p' "$checkout/docs/simulator.md" | sed '1,/^```sh/d;$d'
}

computes() {
    local output
    output=$(cd "$checkout" && cargo xtask sim --only rocblas -- "$program")
    echo "$output"
    expect "$output" '^saxpy: \[7.0, 11.0\]$' '^gemm: \[7.0, 10.0, 15.0, 22.0\]$'
}

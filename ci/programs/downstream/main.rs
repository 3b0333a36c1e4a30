use std::process::ExitCode;

fn compute() -> Result<(), rocm::Error> {
    let sum = downstream::saxpy(2.0, &[1.0, 2.0], &[5.0, 7.0])?;
    let square = downstream::square(&[1.0, 2.0, 3.0, 4.0], 2)?;
    println!("saxpy: {sum:?}\ngemm: {square:?}");
    Ok(())
}

fn main() -> ExitCode {
    let result = compute().inspect_err(|error| eprintln!("error: {error}"));
    ExitCode::from(u8::from(result.is_err()))
}

use rocm_rust_examples as example;

#[test]
fn saxpy() {
    example::saxpy().unwrap();
}

#[test]
fn sum() {
    example::sum().unwrap();
}

#[test]
fn product() {
    example::product().unwrap();
}

#[test]
fn histogram() {
    example::histogram().unwrap();
}

#[test]
fn mandelbrot() {
    let file = tempfile::NamedTempFile::new().unwrap();
    example::mandelbrot(file.path(), 100).unwrap();
    let picture = std::fs::read(file).unwrap();
    let pixels = picture.strip_prefix(b"P5 100 75 255\n").unwrap();
    // The set's area is 1.5, of the picture's 3.2 by 2.4. The middle row has it from -2 to 0.25.
    let inside = pixels
        .chunks(100)
        .flat_map(|row| &row[20..80])
        .filter(|&&pixel| pixel == 0);
    assert!((1400..1700).contains(&inside.count()));
}

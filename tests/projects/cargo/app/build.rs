fn main() {
    println!("cargo:rustc-env=BONUS={}", digits::digit_sum(25));
}

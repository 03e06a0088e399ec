/// ```
/// assert_eq!(digits::digit_sum(123), 6);
/// ```
#[inline(never)]
pub fn digit_sum(mut number: u32) -> u32 {
    let mut sum = 0;
    while number != 0 {
        sum += number % 10;
        number /= 10;
    }
    sum
}

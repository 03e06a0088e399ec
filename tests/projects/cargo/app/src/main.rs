fn main() {
    let limit: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let total: u32 = (0..limit).map(digits::digit_sum).sum();
    println!("{} {}", twice::twice!(total), env!("BONUS"));
}

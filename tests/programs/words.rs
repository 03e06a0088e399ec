// Counts made-up words, with some parsing that fails and a panic that is caught.
use std::collections::BTreeMap;

#[inline(never)]
fn score(word: &str) -> Result<u32, std::num::ParseIntError> {
    match word.as_bytes().first() {
        Some(b'0'..=b'9') => word.parse(),
        Some(b'a') if word.len() == 5 => panic!("five"),
        Some(_) => Ok(word.len() as u32),
        None => Ok(0),
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let mut state = 1u32;
    let mut text = String::new();
    for _ in 0..20_000 {
        state = state.wrapping_mul(1103515245).wrapping_add(12345);
        text.push(b"ab 12c "[(state >> 16) as usize % 7] as char);
    }
    let mut totals = BTreeMap::new();
    for word in text.split(' ') {
        if let Ok(Ok(points)) = std::panic::catch_unwind(|| score(word)) {
            *totals.entry(word).or_insert(0) += points;
        }
    }
    let mut ranked: Vec<_> = totals.into_iter().collect();
    ranked.sort_by_key(|&(_, points)| points);
    println!("{:?}", ranked.last());
}

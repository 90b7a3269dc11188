// Trees that threads build, a panic that unwinds, and a child process.
use std::collections::BTreeMap;
use std::{panic, process, thread};

fn build(seed: u64) -> BTreeMap<u64, String> {
    (0..250_000).map(|i| (i, format!("row {} ", i + seed).repeat(14))).collect()
}

fn main() {
    let builders: Vec<_> = (0..2).map(|seed| thread::spawn(move || build(seed))).collect();
    let trees: Vec<_> = builders.into_iter().map(|builder| builder.join().unwrap()).collect();
    let bytes = trees.iter().flat_map(|tree| tree.values()).flat_map(|text| text.bytes());
    let sum = bytes.fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let caught = panic::catch_unwind(|| panic::resume_unwind(Box::new(vec![1u8; 4 << 20])));
    let status = process::Command::new("false").status().unwrap();
    println!("{} {} {:?}", sum, caught.is_err(), status.code());
}

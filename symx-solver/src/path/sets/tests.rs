use super::*;
use crate::expr::Width;
use fastrand::Rng;
use std::collections::BTreeMap;

fn members(ranges: &Ranges) -> ByteSet {
    ByteSet::range(0, 255).filter(|value| ranges.contains(value.into()))
}

#[test]
fn ranges_and_byte_sets_agree() {
    let mut rng = Rng::with_seed(1);
    let mut random = || {
        let [a, b] = [(); 2].map(|()| Ranges::wrapping(rng.u64(..256), rng.u64(..256), Width::W8));
        a.intersect(&b)
    };
    for offset in 0..=255u8 {
        let (a, b) = (random(), random());
        let set = members(&a);
        assert_eq!(members(&a.intersect(&b)), set & members(&b));
        assert_eq!(members(&a.union(&b)), set | members(&b));
        assert_eq!(members(&a.complement(Width::W8)), !set);
        assert_eq!(Ranges::collect(set.runs().map(|(low, high)| (low.into(), high.into()))), a);
        let (shifted, inverted) = (a.shifted(offset.into(), Width::W8), a.inverted(Width::W8));
        for value in 0..=255u8 {
            assert_eq!(shifted.contains(value.wrapping_add(offset).into()), set.contains(value));
            assert_eq!(inverted.contains((!value).into()), set.contains(value));
        }
        assert_eq!(
            a.at_most(offset.into()),
            (set & ByteSet::range(0, offset)).last().map(u64::from)
        );
    }
}

#[test]
fn a_trie_behaves_as_a_map_and_reports_differences() {
    let mut rng = Rng::with_seed(2);
    let mut versions = vec![(Trie::default(), BTreeMap::new())];
    for _ in 0..1000 {
        let (mut trie, mut map) = versions[versions.len().saturating_sub(rng.usize(1..4))].clone();
        let key = rng.u32(..16) << (4 * rng.u32(..8));
        if rng.u8(..3) == 0 {
            trie.remove(key);
            map.remove(&key);
        } else {
            let value = (key, rng.u8(..3));
            trie.insert(key, value);
            map.insert(key, value);
        }
        let mut values = Vec::new();
        trie.for_each(|value| values.push(value));
        assert!(values.into_iter().eq(map.values()));

        let (older_trie, older_map) = &versions[rng.usize(..versions.len())];
        let mut patched = older_map.clone();
        older_trie.differences(&trie, &mut |old, new| {
            assert_ne!(old, new);
            let key = old.or(new).unwrap().0;
            assert_eq!(patched.remove(&key).as_ref(), old);
            patched.extend(new.map(|&value| (key, value)));
        });
        assert_eq!(patched, map);
        versions.push((trie, map));
    }
}

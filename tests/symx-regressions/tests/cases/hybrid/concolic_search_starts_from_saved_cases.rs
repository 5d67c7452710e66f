#[test]
fn the_right_key() {
    symx::call!(concolic_search_starts_from_saved_cases(Some(8_675_309), vec![1, 2]));
}

//! `replay SUBJECT FOLDER` runs a subject on each file in the folder.

mod subjects;

fn main() -> std::io::Result<()> {
    let [_, name, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("expected a subject and a folder")
    };
    let subject = match name.as_str() {
        "serde_json" => subjects::serde_json,
        "regex_syntax" => subjects::regex_syntax,
        "roxmltree" => subjects::roxmltree,
        "httparse" => subjects::httparse,
        "png" => subjects::png,
        "gif" => subjects::gif,
        "zune_jpeg" => subjects::zune_jpeg,
        "ttf_parser" => subjects::ttf_parser,
        _ => panic!("`{name}` is no subject"),
    };
    for file in std::fs::read_dir(folder)? {
        subjects::run(subject, &std::fs::read(file?.path())?);
    }
    Ok(())
}

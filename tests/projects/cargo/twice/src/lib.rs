use proc_macro::TokenStream;

#[proc_macro]
pub fn twice(value: TokenStream) -> TokenStream {
    format!("2 * ({value})").parse().unwrap()
}

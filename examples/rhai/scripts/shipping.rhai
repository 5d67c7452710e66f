// The price in cents of sending a parcel, or () if it cannot be sent.

fn price(country, grams, express) {
    if grams <= 0 || grams > 30000 {
        return;
    }
    let rates = #{ de: 450, fr: 520, us: 1900 };
    let base = rates[country];
    if base == () {
        return;
    }
    let total = base + (grams - 1) / 1000 * 80;
    if express {
        if country == "us" && grams > 2000 {
            return;
        }
        total *= 2;
    }
    total
}

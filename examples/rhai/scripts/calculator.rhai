// Evaluates text such as "2+3*4" from left to right. Text that is not a sum gives ().
// It has a bug: `%` does not check its divisor.

fn apply(operator, left, right) {
    if operator == '+' {
        left + right
    } else if operator == '-' {
        left - right
    } else if operator == '*' {
        left * right
    } else if operator == '%' {
        left % right
    } else if operator == '/' && right != 0 {
        left / right
    }
}

fn evaluate(text) {
    let total = 0;
    let operator = '+';
    let number = ();
    for symbol in text {
        if symbol >= '0' && symbol <= '9' {
            number = (number ?? 0) * 10 + symbol.to_int() - 48;
            continue;
        }
        if number == () {
            return;
        }
        total = apply(operator, total, number);
        if total == () {
            return;
        }
        operator = symbol;
        number = ();
    }
    if number != () {
        apply(operator, total, number)
    }
}

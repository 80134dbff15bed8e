"""The curve's formulas, compiled for the engines in `portable` and `thumb`.

A call from Python costs more than a multiplication in machine code, so an engine runs a whole formula at
once. A formula is four bytes a step (operator, target, left, right), and then END. Its variables are the
slots of the bank that runs it, except `p`, `q` and `r`: they are a window onto three slots of another bank.

`pawnbridge flash` imports this on the computer, and gives the board only the results.
"""

P = 2**255 - 19
D = -121665 * pow(121666, P - 2, P) % P
ROOT_OF_MINUS_ONE = pow(2, (P - 1) // 4, P)

PLUS, MINUS, TIMES, SQUARED, END = range(5)
_OPERATORS = "+-*^"  # `x = y ^ 5` squares five times over

_VARIABLES = "01xyzabcdefghijkuvwpqr"  # no formula writes to `0` or `1`, or to `v`, which holds D
ONE, X, Y, A, B, U, V, WINDOW = [_VARIABLES.index(name) for name in "1xyabuvp"]


def formula(text: str) -> bytes:
    code = []
    for step in text.split(";"):
        target, _, left, symbol, right = step.split()
        operator = _OPERATORS.index(symbol)
        operand = int(right) if operator == SQUARED else _VARIABLES.index(right)
        code += [operator, _VARIABLES.index(target), _VARIABLES.index(left), operand]
    return bytes(code + [END])


# The running point is (x/z, y/z), as in Hisil, Wong, Carter and Dawson. Its fourth coordinate is left as e·h,
# since doubling has no use for it. The window is a stored point: y + x, y - x and 2·d·x·y.
_FINISH = "x = e * f; y = g * h; z = f * g"
_DOUBLE = (
    "a = x ^ 1; b = y ^ 1; c = z ^ 1; c = c + c; h = a + b; e = x + y; e = e ^ 1; e = h - e;"
    "g = a - b; f = c + g;" + _FINISH
)
_SUM = (
    "c = e * h; c = c * {4}; a = y - x; a = a * {0}; b = y + x; b = b * {1}; d = z + z;"
    "e = b - a; h = b + a; {2} = d - c; {3} = d + c;" + _FINISH
)
_ADD_OR_SUBTRACT = (_SUM.format("q", "p", "f", "g", "r"), _SUM.format("p", "q", "g", "f", "r"))
CLEAR = formula("x = 0 + 0; y = 1 + 0; z = 1 + 0; e = 0 + 0; h = 0 + 0")
DOUBLE = formula(_DOUBLE)
ADD = tuple([formula(text) for text in _ADD_OR_SUBTRACT])  # by whether the stored point is negated
DOUBLE_AND_ADD = tuple([formula(_DOUBLE + ";" + text) for text in _ADD_OR_SUBTRACT])
# By a digit of the non-adjacent form. These lack their END, so that a row of them can be joined into one.
DIGIT_STEPS = tuple([code[:-1] for code in (DOUBLE, DOUBLE_AND_ADD[True], DOUBLE_AND_ADD[False], DOUBLE)])
# A second stored point can be kept in the bank itself, as i, j and k. These steps do not double.
KEEP = formula("i = p + 0; j = q + 0; k = r + 0")
KEPT_STEPS = (b"", formula(_SUM.format(*"ijgfk"))[:-1], formula(_SUM.format(*"jifgk"))[:-1], b"")

# w = u ** (2**252 - 3), the heart of both inverse and square root, in pieces of about equal work.
_POWER = (
    "a = u ^ 1; b = a ^ 2; b = b * u; a = a * b; a = a ^ 1; a = a * b",  # a = u ** (2**5 - 1)
    "b = a ^ 5; a = b * a; b = a ^ 10; b = b * a",  # a has 10 ones in its exponent, and b 20
    "w = b ^ 20; w = w * b",
    "w = w ^ 10; a = w * a",  # 50
    "w = a ^ 25",
    "w = w ^ 25; b = w * a",  # 100
    "w = b ^ 25",
    "w = w ^ 25",
    "w = w ^ 25",
    "w = w ^ 25; w = w * b",  # 200
    "w = w ^ 25",
    "w = w ^ 25; w = w * a; w = w ^ 2; w = w * u",
)
POWER_STEPS = tuple([formula(piece)[:-1] for piece in _POWER])
POWER_TO_INVERSE = formula("w = w ^ 3; a = u ^ 1; a = a * u; w = w * a")

# x² = g/h. If that has a root, either x or x·√-1 is one, and then either `a` or `b` is zero.
RATIO = formula("a = y ^ 1; g = a - 1; h = a * v; h = h + 1; u = g * h")
ROOT = formula("x = g * w; c = x ^ 1; c = c * h; a = c - g; b = c + g")
TURN = formula("x = x * a")
NEGATE = formula("x = 0 - x")
_STORE = "p = y + x; q = y - x; r = x * y; r = r * v; r = r + r"
STORE = formula(_STORE)

# Montgomery's trick: `u` gathers the product of every z, and `w`, its inverse, sheds them again in reverse.
PARK = formula("p = x + 0; q = y + 0; r = z + 0")
GATHER = formula("p = p * u; q = q * u; u = u * r")
SCATTER = formula("x = p * w; y = q * w; w = w * r;" + _STORE)

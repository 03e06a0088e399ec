project('count', 'c')
assert(meson.get_compiler('c').run('int main(void) { return 0; }').returncode() == 0)

generate = executable('generate', 'generate.c', native: true)
weights = custom_target('weights', output: 'weights.c', command: [generate, '@OUTPUT@'])
digits = static_library('digits', 'digits.c', weights)
round = shared_library('round', 'round.c')
wide = static_library('wide', 'clamp.c', c_args: '-DWIDE')

count = executable('count', 'count.c', 'clamp.c', 'bonus.S', link_with: [wide, digits, round])
executable('other', 'other.c', link_with: digits)
test('count', count, args: '1000')

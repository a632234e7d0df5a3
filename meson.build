project('boost-gbdt', 'c', 'cython', version: '0.1.0', meson_version: '>=1.3',
  default_options: ['buildtype=release'])

fs = import('fs')
py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))

# Without fused multiply-adds every CPU level rounds alike. The other flags let gcc vectorise.
add_project_arguments(
  cc.get_supported_arguments('-ffp-contract=off', '-fno-trapping-math', '-fno-math-errno',
    '-fno-strict-aliasing', '-fno-loop-unroll-and-jam', '-Wno-unused-function'),
  language: 'c')
add_project_arguments(
  '-Xboundscheck=@0@'.format(get_option('boundscheck') ? 'True' : 'False'),
  '-Xwraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False',
  '--shared=boost._core._cyutil', '-I' + meson.project_source_root(),
  language: 'cython')

install_subdir('boost', install_dir: py.get_install_dir(), install_tag: 'python-runtime',
  exclude_directories: ['_core/simd'])

extension = {'limited_api': '3.11', 'install': true}
core = extension + {'subdir': 'boost/_core'}
cyutil = custom_target(output: '_cyutil.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared=@OUTPUT@'])
py.extension_module('_cyutil', cyutil, kwargs: core)
py.extension_module('parallel', 'boost/_core/parallel.pyx', dependencies: openmp, kwargs: core)
foreach folder, names : {
  'boost/_core': ['buffer', 'kernels', 'tree'],
  'boost/_core/bins': ['binning', 'columns', 'edge_index', 'hashing', 'level_sums', 'sparse_binning', 'transforms'],
  'boost/_core/histograms': [
    'block', 'builder', 'bundling', 'codes', 'cpu', 'dense', 'dense_block', 'partition', 'quantized', 'sparse',
    'sparse_block', 'subtraction'],
  'boost/_core/losses': ['concordance', 'gradients', 'leaf_solvers', 'ranking'],
  'boost/_core/serving': ['predict', 'shap', 'sparse_rows', 'sweep', 'walk'],
  'boost/_core/trees': ['feature_sampler', 'grower', 'leaves', 'level_rules', 'probe', 'split'],
}
  foreach name : names
    py.extension_module(name, folder / name + '.pyx', subdir: folder, kwargs: extension)
  endforeach
endforeach

# The loops that gain from wide registers are compiled once per CPU level; kernels.pyx picks one.
levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and cc.get_argument_syntax() == 'gcc'
  avx2 = ['-mavx2', '-mbmi2']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512']
  levels += {'avx2': avx2, 'avx512': avx2 + avx512}
endif
foreach level, flags : levels
  source = fs.copyfile('boost/_core/simd/level.pyx', 'simd_' + level + '.pyx')
  py.extension_module('simd_' + level, source, c_args: flags,
    cython_args: '-I' + meson.project_source_root() / 'boost/_core/simd', kwargs: core)
endforeach

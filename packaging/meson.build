# What is installed beside the program.
data = get_option('datadir')
bash_completions = data / 'bash-completion/completions'
man_pages = get_option('mandir') / 'man1'
documents = data / 'doc/tidemark'

install_symlink('dbq', pointing_to: 'tidemark', install_dir: get_option('bindir'))
install_data('../README.md', '../ARCHITECTURE.md', '../LICENSE', install_dir: documents)
install_subdir('../docs', install_dir: documents)
install_data('tidemark@.service', install_dir: 'lib/systemd/system')

if meson.can_run_host_binaries()
  foreach what, place : {
    'man': [man_pages, 'tidemark.1'],
    'bash': [bash_completions, 'tidemark'],
    'zsh': [data / 'zsh/site-functions', '_tidemark'],
    'schema': [data / 'tidemark', 'tidemark.schema.json'],
    'header-schema': [data / 'tidemark', 'header.schema.json'],
  }
    custom_target(what, command: [program, 'generate', what], capture: true,
                  output: place[1], install: true, install_dir: place[0])
  endforeach
  install_symlink('dbq.1', pointing_to: 'tidemark.1', install_dir: man_pages)
  install_symlink('dbq', pointing_to: 'tidemark', install_dir: bash_completions)
endif

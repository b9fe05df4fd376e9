# Only `make fuzz` builds these, with clang. They are always declared, so that clang-tidy sees them.
foreach name : ['amount', 'cron', 'decorator', 'destination', 'import', 'project', 'spell', 'sql',
                'time', 'url']
  executable(name, name + '.c', 'fuzz.c', dependencies: core, link_args: '-fsanitize=fuzzer',
             build_by_default: false)
endforeach

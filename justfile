protos:
    npm run --silent protos

swagger:
    npm run --silent swagger

fixtures:
    npm run --silent fixtures

field-history:
    npm run --silent field-history

codegen:
    npm run --silent codegen

codegen-fds:
    npm run --silent codegen-fds

generate:
    npm run --silent generate

build:
    npm run --silent build

package:
    npm run --silent package

test:
    npm run --silent test

lint:
    npm run --silent lint

typecheck:
    npm run --silent typecheck

check-docs *paths:
    npm run --silent check-docs -- {{paths}}

demo:
    npm run --silent demo

example *args:
    npm run --silent example -- {{args}}

bench *args:
    npm run --silent bench -- {{args}}

test-releases:
    npm run --silent test:releases

function main(booth) {
    return 'B' + booth;
}
